import fs from 'node:fs';
import v8 from 'node:v8';
import * as tf from '@tensorflow/tfjs';
import {writeFile} from './checkpoint';

/** Each logged figure's value after each epoch. */
export type History = Record<string, number[]>;

interface Values {
  shape: number[];
  values: Float32Array;
}

interface Snapshot {
  history: History;
  seconds: number;
  /** JSON with the layers' configs, where batch renormalization counts its steps. */
  description: string;
  weights: Uint8Array;
  moments: Values[];
  powers: Values[];
}

/** β₁ᵗ and β₂ᵗ. Adam's `setWeights` works them out afresh, which rounds otherwise than a run does. */
const powersOf = (adam: tf.Optimizer): tf.Variable[] => [
  Object(adam).accBeta1,
  Object(adam).accBeta2,
];

const read = (tensor: tf.Tensor): Values => ({
  shape: tensor.shape,
  values: Float32Array.from(tensor.dataSync()),
});
const toTensor = ({values, shape}: Values) => tf.tensor(values, shape);

/** Writes all that a model under Adam needs in order to go on as if it had not stopped. */
export async function saveSnapshot(
  path: string,
  model: tf.LayersModel,
  history: History,
  seconds: number,
) {
  const moments = (await model.optimizer.getWeights()).map(({tensor}) => tensor);
  let artifacts: tf.io.ModelArtifacts = {};
  const handler = tf.io.withSaveHandler(async (saved) => {
    artifacts = saved;
    return {modelArtifactsInfo: tf.io.getModelArtifactsInfoForJSON(saved)};
  });
  await model.save(handler);
  const snapshot: Snapshot = {
    history,
    seconds,
    description: JSON.stringify({...artifacts, weightData: undefined}),
    weights: new Uint8Array(tf.io.CompositeArrayBuffer.join(artifacts.weightData)),
    moments: moments.map(read),
    powers: powersOf(model.optimizer).map(read),
  };
  moments[0].dispose(); // The count of steps, which is made for the asking.
  writeFile(path, v8.serialize(snapshot));
}

/** The model of a snapshot, compiled and ready to go on; undefined if there is no snapshot. */
export async function loadSnapshot(path: string, compile: (model: tf.LayersModel) => void) {
  if (!fs.existsSync(path)) return undefined;
  const {history, seconds, description, ...saved}: Snapshot = v8.deserialize(fs.readFileSync(path));
  const weightData = new Uint8Array(saved.weights).buffer;
  const model = await tf.loadLayersModel(
    tf.io.fromMemory({...JSON.parse(description), weightData}),
  );
  compile(model);
  const [moments, powers] = [saved.moments, saved.powers].map((list) => list.map(toTensor));
  await model.optimizer.setWeights(moments.map((tensor, i) => ({name: `adam${i}`, tensor})));
  powersOf(model.optimizer).forEach((power, i) => power.assign(powers[i]));
  tf.dispose([moments, powers]);
  return {model, history, seconds};
}
