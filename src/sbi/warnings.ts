import {refuse} from '../checks/options';

export interface WarningOptions {
  /** Receives each warning. By default they go to `console.warn`. */
  onWarning?: (message: string) => void;
}

export type Warn = (message: string) => void;

export function warner(where: string, {onWarning}: WarningOptions): Warn {
  if (onWarning !== undefined && typeof onWarning !== 'function') {
    refuse(where, 'onWarning', 'a function', onWarning);
  }
  return (message) => (onWarning ?? console.warn)(`${where}: ${message}`);
}
