import fs from 'node:fs';
import {join} from 'node:path';
import type {Calibration} from 'tfjs-bayes';
import {loadModel, useBackend} from 'tfjs-bayes/node';

/** Copies of what `compare --only bands` and `pixels` write. */
const FOLDERS = {bands: 'trained', pixels: 'trained/pixels'};

export async function loadShipped(name: keyof typeof FOLDERS) {
  await useBackend('wasm');
  const folder = join(__dirname, FOLDERS[name]);
  const text = fs.readFileSync(join(folder, 'calibration.json'), 'utf8');
  const calibration: Calibration = JSON.parse(text);
  return {model: await loadModel(join(folder, 'model')), calibration};
}
