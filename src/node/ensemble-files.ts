import {basename, dirname, join} from 'node:path';
import type * as tfl from '@tensorflow/tfjs-layers';
import {refuse, show} from '../core/options';
import {writeFilesAtomically} from './atomic';
import {explained} from './failure';
import {checkPath, loadModel, modelFiles, readJson} from './model-files';

const ENSEMBLE_FILE = 'ensemble.json';
const VERSION = 1;

/**
 * Writes each model as `saveModel` does, into `member-0`, `member-1` and so on, and an
 * `ensemble.json` that lists them. If writing fails, an earlier copy stays whole.
 */
export async function saveEnsemble(
  models: readonly tfl.LayersModel[],
  directory: string,
): Promise<void> {
  const where = 'saveEnsemble';
  checkPath(where, directory);
  if (!Array.isArray(models) || models.length === 0) {
    refuse(
      where,
      'the ensemble',
      'an array of models, such as the `models` of fitEnsemble',
      models,
    );
  }
  const members = models.map((_, i) => `member-${i}`);
  const files: Record<string, string | Uint8Array> = {};
  for (const [i, model] of models.entries()) {
    const own = await modelFiles(`${where}: member ${i}`, model);
    for (const [name, content] of Object.entries(own)) files[join(members[i], name)] = content;
  }
  files[ENSEMBLE_FILE] = JSON.stringify({version: VERSION, members});
  await explained(`${where}: cannot write to ${directory}`, () =>
    writeFilesAtomically(directory, files),
  );
}

function readMembers(json: unknown): string[] {
  const {version, members} = Object(json);
  if (version > VERSION) {
    throw new Error(
      `it was saved in format ${show(version)}, and this version of tfjs-bayes reads format ` +
        `${VERSION}. Update tfjs-bayes.`,
    );
  }
  const isFolder = (name: unknown) => typeof name === 'string' && /^[^./\\][^/\\]*$/.test(name);
  if (version === VERSION && Array.isArray(members) && members[0] && members.every(isFolder)) {
    return members;
  }
  throw new Error(`${ENSEMBLE_FILE} must hold a version, and members that name folders beside it.`);
}

/** Reads what `saveEnsemble` wrote, from its directory or its `ensemble.json`. */
export async function loadEnsemble(directory: string): Promise<tfl.LayersModel[]> {
  checkPath('loadEnsemble', directory);
  const root = basename(directory) === ENSEMBLE_FILE ? dirname(directory) : directory;
  return explained(`loadEnsemble: cannot load ${directory}`, async () => {
    const members = readMembers(await readJson(join(root, ENSEMBLE_FILE)));
    const models: tfl.LayersModel[] = [];
    try {
      for (const member of members) models.push(await loadModel(join(root, member)));
      return models;
    } catch (error) {
      for (const model of models) model.dispose();
      throw error;
    }
  });
}
