import {parseArgs} from 'node:util';

/** Turns a flag's text into its value, or gives undefined when the text is not what is `wanted`. */
interface Reader<T> {
  wanted: string;
  read(text: string): T | undefined;
}

export interface Flag<T> extends Reader<T> {
  help: string;
  /** As it would be typed. A flag without one is required, unless it is `optional`. */
  default?: string;
  optional?: true;
}

export type Values<Flags> = {
  [Name in keyof Flags]: Flags[Name] extends Reader<infer T>
    ? T | (Flags[Name] extends {optional: true} ? undefined : never)
    : never;
};

export interface Command {
  usage: string;
  flags: Record<string, Flag<unknown>>;
}

export function number(wanted: string, accepts: (value: number) => boolean): Reader<number> {
  const read = (text: string) => {
    const value = text.trim() === '' ? NaN : Number(text);
    return Number.isFinite(value) && accepts(value) ? value : undefined;
  };
  return {wanted, read};
}

export function integer(low: number, high: number): Reader<number> {
  const accepts = (value: number) => Number.isInteger(value) && value >= low && value <= high;
  return number(`an integer from ${low} to ${high}`, accepts);
}

export function choice<T extends string>(choices: readonly T[]): Reader<T> {
  const read = (text: string) => choices.find((name) => name.toLowerCase() === text.toLowerCase());
  return {wanted: `one of ${choices.join(', ')}`, read};
}

export const path: Reader<string> = {wanted: 'a path', read: (text) => text || undefined};

/** The flag for a setting: omega-cdm for omegaCdm. */
const flagName = (name: string) => name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);

/** Each flag's checked value. Unknown flags and stray words are refused. */
export function readFlags<Flags extends Command['flags']>(
  flags: Flags,
  args: string[],
): Values<Flags> {
  const options = Object.fromEntries(
    Object.keys(flags).map((name) => [flagName(name), {type: 'string' as const}]),
  );
  const {values} = parseArgs({args, options});
  const entries = Object.entries(flags).map(([name, flag]) => {
    const text = values[flagName(name)] ?? flag.default;
    const value = text === undefined ? undefined : flag.read(text);
    if (value === undefined && !(text === undefined && flag.optional)) {
      const found = text === undefined ? 'but it is missing' : `got '${text}'`;
      throw new Error(`--${flagName(name)} must be ${flag.wanted}, ${found}.`);
    }
    return [name, value];
  });
  return Object.fromEntries(entries);
}

export function helpText({usage, flags}: Command): string {
  const lines = Object.entries(flags).map(([name, flag]) => {
    const fallback = flag.default === undefined ? '' : ` (default ${flag.default})`;
    return `  --${flagName(name).padEnd(15)}${flag.help}: ${flag.wanted}${fallback}`;
  });
  return [usage, '', ...lines].join('\n');
}
