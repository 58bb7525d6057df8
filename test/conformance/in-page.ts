// Bundled for a page on which script tags have defined `tf`.
import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {observe} from './observe';

export async function run(backend) {
  await tf.setBackend(backend);
  const findings = await observe(bayes.accelerate);
  return {...findings, threads: backend === 'wasm' ? globalThis.tf.wasm.getThreadsCount() : null};
}

/** The errors of training and of predicting on WebGL with 16-bit textures. */
export async function runInHalfPrecision() {
  tf.env().set('WEBGL_FORCE_F16_TEXTURES', true);
  await tf.setBackend('webgl');
  const model = tf.sequential({
    layers: [
      bayes.layers.flipoutDense({inputShape: [1], units: 2}),
      bayes.layers.gaussianHead({dimensions: 1}),
    ],
  });
  model.compile({optimizer: 'adam', loss: bayes.losses.gaussianNll});
  const [x, y] = [
    [[1], [2]],
    [3e5, 4e5],
  ];
  const calls = [
    () => bayes.fit(model, x, y),
    () => bayes.predict(model, x),
    () => model.predict(tf.tensor(x)),
  ];
  const errors = [];
  for (const call of calls)
    await Promise.resolve()
      .then(call)
      .catch((error) => errors.push(error.message));
  return errors;
}
