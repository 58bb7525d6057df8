import fs from 'node:fs';
import {dirname, join, resolve} from 'node:path';

const DOCUMENTS = ['results.json', 'calibration.json'] as const;
const MODEL = 'model';

function nearestExisting(path: string): string {
  return fs.lstatSync(path, {throwIfNoEntry: false}) ? path : nearestExisting(dirname(path));
}

/** Finds out now, by trying, what would otherwise fail after the training. It leaves no trace. */
export function checkWritable(out: string): void {
  try {
    for (const folder of [resolve(out), resolve(out, MODEL)]) {
      fs.rmdirSync(fs.mkdtempSync(join(nearestExisting(folder), '.probe-')));
    }
    for (const path of DOCUMENTS.map((name) => join(out, name))) {
      if (fs.statSync(path, {throwIfNoEntry: false})?.isDirectory()) {
        throw new Error(`${path} is a folder`);
      }
    }
  } catch (cause) {
    const reason = (cause as Error).message;
    throw new Error(`--out must be a folder that can be written, got '${out}' (${reason}).`, {
      cause,
    });
  }
}

/**
 * Replaces an earlier run's files only once all the new ones are written: `saveModel` keeps the
 * earlier model if it fails, and nothing but renaming follows it.
 */
export async function writeOutput(
  out: string,
  documents: Record<(typeof DOCUMENTS)[number], unknown>,
  saveModel: (folder: string) => Promise<unknown>,
): Promise<void> {
  fs.mkdirSync(out, {recursive: true});
  const staging = fs.mkdtempSync(join(out, '.partial-'));
  try {
    for (const name of DOCUMENTS) {
      fs.writeFileSync(join(staging, name), `${JSON.stringify(documents[name], null, 2)}\n`);
    }
    await saveModel(join(out, MODEL));
    for (const name of DOCUMENTS) fs.renameSync(join(staging, name), join(out, name));
  } finally {
    fs.rmSync(staging, {recursive: true});
  }
}
