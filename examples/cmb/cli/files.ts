import fs from 'node:fs';
import {dirname, join} from 'node:path';

/** Replaces a file in one step, so that a killed run leaves the old one or the new. */
export function writeFile(path: string, content: string | Uint8Array): void {
  fs.mkdirSync(dirname(path), {recursive: true});
  const partial = `${path}.${process.pid}.partial`;
  fs.writeFileSync(partial, content, {flush: true});
  fs.renameSync(partial, path);
}

export function writeJson(path: string, value: unknown, indent?: number): void {
  writeFile(path, `${JSON.stringify(value, null, indent)}\n`);
}

/** Undefined if there is no such file. */
export function readJson<T>(path: string): T | undefined {
  if (!fs.existsSync(path)) return undefined;
  try {
    return JSON.parse(fs.readFileSync(path, 'utf8'));
  } catch (cause) {
    throw new Error(
      `${path} is damaged (${(cause as Error).message}). Delete it to redo that part.`,
      {cause},
    );
  }
}

/** Marks a folder as a run's, and refuses one that holds a run with other settings. */
export function claimFolder(out: string, settings: object): void {
  const path = join(out, 'settings.json');
  const earlier = readJson<Record<string, unknown>>(path);
  if (!earlier) return writeJson(path, settings, 2);
  for (const [name, value] of Object.entries(settings)) {
    const [then, now] = [earlier[name], value].map((setting) => JSON.stringify(setting));
    if (then === now) continue;
    throw new Error(
      `${out} holds a run whose ${name} is ${then}, not ${now}. Choose another --out.`,
    );
  }
}
