// A posterior is saved as an ordinary tf.js model, whose weights are its mean. The rest goes into the
// model's `userDefinedMetadata`, so every place that stores models stores posteriors.
import * as tf from '@tensorflow/tfjs-core';
import * as tfl from '@tensorflow/tfjs-layers';
import {fromBase64, toBase64} from '../core/base64';
import {checkChoice, checkFinite, checkPositive, refuse, show} from '../core/options';
import {freeOnFailure} from '../tfjs/free-on-failure';
import type {Factors} from './curvature/curvature';
import {Network} from './network/network';
import type {Moments, Scaling} from './network/scaling';
import {STRUCTURES, type CurvatureName} from './options';

/** What a posterior holds besides its network. */
export interface State {
  logEvidence: number;
  noiseStd: number[];
  weights: 'all' | 'lastLayer';
  curvature: CurvatureName;
  factors: Factors;
}

interface Saved extends Omit<State, 'factors'> {
  version: number;
  /** Of the model's weights, which another program may train and save again with this attached. */
  checksum?: number;
  weightNames: string[];
  scalings: Scaling[];
  /** Little-endian float32, in base 64. */
  factors: Record<string, string>;
}

const KEY = 'tfjsBayesLaplace';
const VERSION = 1;

/** Whether a saved model has a Laplace posterior with it. */
export const holdsLaplace = ({userDefinedMetadata = {}}: tf.io.ModelArtifacts): boolean =>
  KEY in Object(userDefinedMetadata);

function checksumOf({weightData}: tf.io.ModelArtifacts): number {
  const bytes = new Uint8Array(tf.io.CompositeArrayBuffer.join(weightData));
  return bytes.reduce((sum, byte) => (Math.imul(sum, 31) + byte) | 0, 0);
}

export function describe({weights, blocks}: Network, state: State): Saved {
  const factors = Object.entries(state.factors).map(([key, {values}]) => [key, toBase64(values)]);
  return {
    version: VERSION,
    ...state,
    weightNames: weights.map(({originalName}) => originalName),
    scalings: blocks.map(({scaling}) => scaling),
    factors: Object.fromEntries(factors),
  };
}

export function writeSaved(
  handlerOrUrl: tf.io.IOHandler | string,
  saveModel: (handler: tf.io.IOHandler) => Promise<tf.io.SaveResult>,
  describePosterior: () => Promise<Saved>,
): Promise<tf.io.SaveResult> {
  const [handler] =
    typeof handlerOrUrl === 'string' ? tf.io.getSaveHandlers(handlerOrUrl) : [handlerOrUrl];
  const save =
    handler?.save?.bind(handler) ??
    refuse('save', 'the destination', 'a tf.js IOHandler or a URL that has one', handlerOrUrl);
  return saveModel({
    async save(artifacts) {
      const saved = {...(await describePosterior()), checksum: checksumOf(artifacts)};
      return save({
        ...artifacts,
        userDefinedMetadata: {...artifacts.userDefinedMetadata, [KEY]: saved},
      });
    },
  });
}

function checkMoments(where: string, moments: Moments | undefined, length: number): void {
  if (moments === undefined) return;
  for (const [list, check] of [
    [moments?.mean, checkFinite],
    [moments?.std, checkPositive],
  ] as const) {
    if (list?.length !== length) refuse(where, 'a scale', `an array of ${length}`, list);
    for (const value of list) check(where, 'a scale', value);
  }
}

function readFactor(where: string, key: string, encoded: unknown, shape: number[]) {
  const bytes = 4 * tf.util.sizeFromShape(shape);
  const fits = typeof encoded === 'string' && encoded.length === 4 * Math.ceil(bytes / 3);
  const values = fits ? new Float32Array(fromBase64(encoded).buffer) : undefined;
  if (values?.every(Number.isFinite)) return {values, shape};
  return refuse(where, `the factor '${key}'`, `${shape.join(' × ')} finite numbers`, encoded);
}

function restore(where: string, model: tfl.LayersModel, saved: Saved) {
  const weightNamed = (name: string) =>
    model.weights.find(({originalName}) => originalName === name) ??
    refuse(where, 'each weight', "one of the model's", name);
  if (!Array.isArray(saved.weightNames) || saved.weightNames.length === 0) {
    refuse(where, 'weightNames', 'an array of names', saved.weightNames);
  }
  const network = new Network(where, model, saved.weightNames.map(weightNamed));
  for (const [b, block] of network.blocks.entries()) {
    block.scaling = saved.scalings?.[b] ?? refuse(where, `scalings[${b}]`, 'an object', undefined);
    checkMoments(where, block.scaling.inputs, block.shape[0]);
    checkMoments(where, block.scaling.outputs, block.shape[1]);
  }
  const names = Object.keys(STRUCTURES) as CurvatureName[];
  const curvature = checkChoice(where, 'curvature', saved.curvature, names);
  const factors = Object.entries(STRUCTURES[curvature].shapes(network.blocks)).map(
    ([key, shape]) => [key, readFactor(where, key, saved.factors?.[key], shape)],
  );
  const noises = network.output === 'linear' ? network.width : 0;
  const state: State = {
    logEvidence: checkFinite(where, 'logEvidence', saved.logEvidence),
    noiseStd: Array.from({length: noises}, (_, k) =>
      checkPositive(where, 'noiseStd', saved.noiseStd?.[k]),
    ),
    weights: checkChoice(where, 'weights', saved.weights, ['all', 'lastLayer']),
    curvature,
    factors: Object.fromEntries(factors),
  };
  return {network, state};
}

export async function readSaved(where: string, handlerOrUrl: tf.io.IOHandler | string) {
  const handler =
    typeof handlerOrUrl === 'string'
      ? (tf.io.getLoadHandlers(handlerOrUrl)[0] ?? tf.io.http(handlerOrUrl))
      : handlerOrUrl;
  if (!handler?.load) refuse(where, 'the source', 'a tf.js IOHandler or a URL', handlerOrUrl);
  const artifacts = await handler.load();
  const {[KEY]: entry, ...others} = artifacts.userDefinedMetadata ?? {};
  const saved = entry as Saved | undefined;
  if (!saved) {
    throw new Error(
      `${where}: this model was saved with no Laplace posterior. Load it as a model.`,
    );
  }
  if (saved.version !== VERSION) {
    throw new Error(
      `${where}: the posterior was saved in format ${show(saved.version)}, and this version of ` +
        `tfjs-bayes reads format ${VERSION}. Update tfjs-bayes.`,
    );
  }
  if (saved.checksum !== checksumOf(artifacts)) {
    throw new Error(
      `${where}: the model's weights have changed since its posterior was saved. Load it with ` +
        'tf.loadLayersModel, and call bayes.laplace again.',
    );
  }
  const userDefinedMetadata = Object.keys(others).length > 0 ? others : undefined;
  return freeOnFailure(async () => {
    const model = await tfl.loadLayersModel(tf.io.fromMemory({...artifacts, userDefinedMetadata}));
    return restore(`${where}: the saved posterior is damaged`, model, saved);
  });
}
