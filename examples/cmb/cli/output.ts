import fs from 'node:fs';
import {dirname, join, resolve} from 'node:path';
import type {LayersModel} from '@tensorflow/tfjs';

const DOCUMENTS = ['calibration.json', 'results.json'];

function nearestExisting(path: string): string {
  return fs.lstatSync(path, {throwIfNoEntry: false}) ? path : nearestExisting(dirname(path));
}

/** Finds out now, by trying, what would otherwise fail after the training. It leaves no trace. */
export function checkWritable(out: string): void {
  try {
    for (const folder of [resolve(out), resolve(out, 'model')]) {
      fs.rmdirSync(fs.mkdtempSync(join(nearestExisting(folder), '.probe-')));
    }
    for (const path of DOCUMENTS.map((name) => join(out, name))) {
      const isFolder = fs.statSync(path, {throwIfNoEntry: false})?.isDirectory();
      if (isFolder) throw new Error(`${path} is a folder`);
    }
  } catch (cause) {
    const found = `got '${out}' (${(cause as Error).message})`;
    throw new Error(`--out must be a folder that can be written, ${found}.`, {cause});
  }
}

/**
 * Replaces an earlier run's files only once all the new ones are written: `saveModel` keeps the
 * earlier model if it fails, and nothing but renaming follows it.
 */
export async function writeOutput(
  out: string,
  model: LayersModel,
  ...documents: [calibration: object, results: object]
): Promise<void> {
  const {saveModel} = await import('tfjs-bayes/node');
  fs.mkdirSync(out, {recursive: true});
  const staging = fs.mkdtempSync(join(out, '.partial-'));
  try {
    DOCUMENTS.forEach((name, i) =>
      fs.writeFileSync(join(staging, name), `${JSON.stringify(documents[i], null, 2)}\n`),
    );
    await saveModel(model, join(out, 'model'));
    for (const name of DOCUMENTS) fs.renameSync(join(staging, name), join(out, name));
  } finally {
    fs.rmSync(staging, {recursive: true});
  }
  console.log(`\nWrote results.json, calibration.json and model/ in ${out}`);
}
