import {refuse} from './options';

export interface WarningOptions {
  /** Receives each warning. By default they go to `console.warn`. */
  onWarning?: (message: string) => void;
}

export type Warn = (message: string) => void;

/**
 * The one route for warnings.
 *
 * @param watch is given what `onWarning` returns. A synchronous caller cannot wait for a promise, so
 *   by default a rejection is printed, with the warning that it would have lost.
 */
export function warner(
  where: string,
  {onWarning}: WarningOptions,
  watch = (result: unknown, message: string): void =>
    void Promise.resolve(result).catch((error) => console.warn(message, error)),
): Warn {
  if (onWarning !== undefined && typeof onWarning !== 'function') {
    refuse(where, 'onWarning', 'a function', onWarning);
  }
  return (text) => {
    const message = `${where}: ${text}`;
    watch((onWarning ?? console.warn)(message), message);
  };
}
