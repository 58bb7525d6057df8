import {parseArgs} from 'node:util';

/** Turns a flag's text into its value, or gives undefined when the text is not what is `wanted`. */
interface Reader<T> {
  wanted: string;
  read(text: string): T | undefined;
  /** The flag stands alone, with no value after it. */
  bare?: true;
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

export const toggle = {
  wanted: 'given alone',
  read: (text: string) => text === 'true',
  default: 'false',
  bare: true,
} as const;

/** The flag for a setting: omega-cdm for omegaCdm. */
const flagName = (name: string) => name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);

/** Each flag's checked value, and the other words. Unknown flags are refused. */
export function readArguments<Flags extends Command['flags']>(
  flags: Flags,
  args: string[],
  allowPositionals = true,
): [Values<Flags>, string[]] {
  const options = Object.fromEntries(
    Object.entries(flags).map(([name, {bare}]) => [
      flagName(name),
      {type: bare ? 'boolean' : 'string'} as const,
    ]),
  );
  const {values, positionals} = parseArgs({args, options, allowPositionals});
  const entries = Object.entries(flags).map(([name, flag]) => {
    const text = values[flagName(name)]?.toString() ?? flag.default;
    const value = text === undefined ? undefined : flag.read(text);
    if (value === undefined && !(text === undefined && flag.optional)) {
      const found = text === undefined ? 'but it is missing' : `got '${text}'`;
      throw new Error(`--${flagName(name)} must be ${flag.wanted}, ${found}.`);
    }
    return [name, value];
  });
  return [Object.fromEntries(entries), positionals];
}

/** The same for a command that takes nothing but flags. */
export const readFlags = <Flags extends Command['flags']>(flags: Flags, args: string[]) =>
  readArguments(flags, args, false)[0];

export function helpText({usage, flags}: Command): string {
  const lines = Object.entries(flags).map(([name, flag]) => {
    const fallback = flag.default === undefined ? '' : ` (default ${flag.default})`;
    const value = flag.bare ? '' : `: ${flag.wanted}${fallback}`;
    return `  --${flagName(name).padEnd(15)}${flag.help}${value}`;
  });
  return [usage, '', ...lines].join('\n');
}
