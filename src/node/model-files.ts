import {readFile, stat} from 'node:fs/promises';
import {basename, dirname, join} from 'node:path';
import * as tf from '@tensorflow/tfjs-core';
import * as tfl from '@tensorflow/tfjs-layers';
import {refuse} from '../core/options';
import {checkModel} from '../tfjs/model/check-model';
import '../layers/factories';
import {isFinite, takeSnapshot} from '../training/snapshot';
import {writeFilesAtomically} from './atomic';
import {explained} from './failure';

const MODEL_FILE = 'model.json';
const WEIGHTS_FILE = 'weights.bin';

export function checkPath(where: string, directory: string): void {
  if (typeof directory !== 'string' || directory === '' || /^\w{2,}:\/\//.test(directory)) {
    refuse(where, 'the directory', 'a path, not a URL', directory);
  }
}

/** The contents of a model's files, by name. */
export async function modelFiles(where: string, model: tfl.LayersModel) {
  if (!isFinite(await takeSnapshot(checkModel(where, model)))) {
    throw new Error(`${where}: the model has weights that are not finite, so nothing was written.`);
  }
  let artifacts: tf.io.ModelArtifacts = {};
  await model.save(
    tf.io.withSaveHandler(async (saved) => {
      artifacts = saved;
      return {modelArtifactsInfo: tf.io.getModelArtifactsInfoForJSON(saved)};
    }),
  );
  const {weightData, weightSpecs, ...description} = artifacts;
  const weightsManifest = [{paths: [WEIGHTS_FILE], weights: weightSpecs}];
  return {
    [WEIGHTS_FILE]: new Uint8Array(tf.io.CompositeArrayBuffer.join(weightData)),
    [MODEL_FILE]: JSON.stringify({...description, weightsManifest}),
  };
}

/**
 * Writes the standard `model.json` and `weights.bin` into `directory`, with or without tfjs-node. If
 * it fails, an earlier copy stays whole. The optimizer is not saved.
 */
export async function saveModel(model: tfl.LayersModel, directory: string): Promise<void> {
  checkPath('saveModel', directory);
  const files = await modelFiles('saveModel', model);
  await explained(`saveModel: cannot write to ${directory}`, () =>
    writeFilesAtomically(directory, files),
  );
}

function byteLength({shape, dtype, quantization}: tf.io.WeightsManifestEntry): number {
  const bytes = {uint8: 1, bool: 1, uint16: 2, float16: 2}[
    (quantization?.dtype ?? dtype) as string
  ];
  return tf.util.sizeFromShape(shape) * (bytes ?? 4);
}

async function readGroup(directory: string, {paths, weights}: tf.io.WeightsManifestConfig[0]) {
  const bytes = Buffer.concat(
    await Promise.all(paths.map((path) => readFile(join(directory, path)))),
  );
  const wanted = weights.reduce((total, entry) => total + byteLength(entry), 0);
  if (bytes.length !== wanted) {
    throw new Error(
      `${paths.join(' + ')} holds ${bytes.length} bytes, but ${MODEL_FILE} describes ${wanted}. ` +
        'The weights are truncated, or belong to another model.',
    );
  }
  // A copy, since a Buffer may be a view into a larger pool.
  return new Uint8Array(bytes).buffer;
}

/** A JSON file's contents, with or without a byte-order mark. */
export async function readJson(path: string): Promise<unknown> {
  const text = new TextDecoder().decode(await readFile(path));
  return explained(`${basename(path)} is not valid JSON in UTF-8`, () => JSON.parse(text));
}

/** Reads a layers model that `saveModel` or tf.js wrote, from its directory or its JSON file. */
export async function loadModel(directory: string): Promise<tfl.LayersModel> {
  checkPath('loadModel', directory);
  return explained(`loadModel: cannot load ${directory}`, async () => {
    const path = (await stat(directory)).isFile() ? directory : join(directory, MODEL_FILE);
    const json = (await readJson(path)) as tf.io.ModelJSON | null;
    if (
      !json?.modelTopology ||
      !Array.isArray(json.weightsManifest) ||
      json.format === 'graph-model'
    ) {
      throw new Error(`${basename(path)} does not describe a tf.js layers model with weights.`);
    }
    const artifacts = await tf.io.getModelArtifactsForJSON(json, async (manifest) => [
      tf.io.getWeightSpecs(manifest),
      await Promise.all(manifest.map((group) => readGroup(dirname(path), group))),
    ]);
    return tfl.loadLayersModel(tf.io.fromMemory(artifacts));
  });
}
