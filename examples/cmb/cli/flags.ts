import {parseArgs} from 'node:util';

export interface Flag<T> {
  /** The value of the flag's text, or undefined when the text is not what is `wanted`. */
  read(text: string): T | undefined;
  wanted: string;
  help: string;
  /** As it would be typed. A flag without one is required, unless it is `optional`. */
  default?: string;
  optional?: true;
  /** The flag stands alone, with no value after it. */
  bare?: true;
}

type Flags = Record<string, Flag<unknown>>;

export type Values<F> = {[Name in keyof F]: F[Name] extends Flag<infer T> ? T : never};

/** What follows each kind's own arguments. */
type About = [help: string, fallback?: string];

export function flag<T>(wanted: string, read: Flag<T>['read'], ...about: About): Flag<T> {
  return {wanted, read, help: about[0], default: about[1]};
}

export function number(wanted: string, accepts: (value: number) => boolean, ...about: About) {
  const isGood = (text: string) => text.trim() !== '' && Number.isFinite(+text) && accepts(+text);
  return flag(wanted, (text) => (isGood(text) ? +text : undefined), ...about);
}

export const within = (low: number, high: number, ...about: About) =>
  number(`a number from ${low} to ${high}`, (x) => x >= low && x <= high, ...about);

export function integer(low: number, high: number, ...about: About) {
  const accepts = (x: number) => Number.isInteger(x) && x >= low && x <= high;
  return number(`an integer from ${low} to ${high}`, accepts, ...about);
}

export const positive = (high: number, ...about: About) =>
  number(`in (0, ${high}]`, (x) => x > 0 && x <= high, ...about);

export function choice<T extends string>(choices: readonly T[], ...about: About) {
  const read = (text: string) => choices.find((name) => name.toLowerCase() === text.toLowerCase());
  return flag(`one of ${choices.join(', ')}`, read, ...about);
}

export const path = (...about: About) => flag('a path', (text) => text || undefined, ...about);

export function toggle(help: string): Flag<boolean> {
  return {...flag('given alone', (text) => text === 'true', help, 'false'), bare: true};
}

export const optional = <T>(one: Flag<T>): Flag<T | undefined> => ({...one, optional: true});

export const seed = number('an integer', Number.isSafeInteger, 'fixes all that is random', '0');
const BACKENDS = ['auto', 'tensorflow', 'wasm', 'webgpu', 'cpu'] as const;
export const backend = choice(BACKENDS, 'auto takes the fastest installed', 'auto');

/** The flag for a setting: omega-cdm for omegaCdm. */
const flagName = (name: string) => name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);

/** Each flag's checked value, and the other words. Unknown flags are refused. */
export function readArguments<F extends Flags>(flags: F, args: string[], allowPositionals = true) {
  const types = Object.entries(flags).map(
    ([name, {bare}]) => [flagName(name), {type: bare ? 'boolean' : 'string'}] as const,
  );
  const given = parseArgs({args, options: Object.fromEntries(types), allowPositionals});
  const entries = Object.entries(flags).map(([name, flag]) => {
    const text = given.values[flagName(name)]?.toString() ?? flag.default;
    const value = text === undefined ? undefined : flag.read(text);
    if (value === undefined && !(text === undefined && flag.optional)) {
      const found = text === undefined ? 'but it is missing' : `got '${text}'`;
      throw new Error(`--${flagName(name)} must be ${flag.wanted}, ${found}.`);
    }
    return [name, value];
  });
  return [Object.fromEntries(entries) as Values<F>, given.positionals] as const;
}

/** The same for a command that takes nothing but flags. */
export const readFlags = <F extends Flags>(flags: F, args: string[]) =>
  readArguments(flags, args, false)[0];

export function helpText({usage, flags}: {usage: string; flags: Flags}): string {
  const lines = Object.entries(flags).map(([name, flag]) => {
    const fallback = flag.default === undefined ? '' : ` (default ${flag.default})`;
    const value = flag.bare ? '' : `: ${flag.wanted}${fallback}`;
    return `  --${flagName(name).padEnd(16)}${flag.help}${value}`;
  });
  return [usage, '', ...lines].join('\n');
}
