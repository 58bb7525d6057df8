import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {onWasm} from '../support/backends';
import {expectClose} from '../support/close';
import {toyData, weightsOf} from '../support/models';

onWasm();
// model.fit warns of a layer that is frozen without compiling again.
beforeAll(() => jest.spyOn(console, 'warn').mockImplementation(() => {}));

const {x, y} = toyData(16);

function build(isFrozenAtCompile) {
  const dense = (units, seed) =>
    tf.layers.dense({units, kernelInitializer: tf.initializers.glorotNormal({seed})});
  const inputs = tf.input({shape: [3]});
  const model = tf.model({inputs, outputs: dense(2, 2).apply(dense(4, 1).apply(inputs))});
  model.layers[1].trainable = !isFrozenAtCompile;
  model.compile({optimizer: tf.train.momentum(0.1, 0.5), loss: 'meanSquaredError'});
  model.layers[1].trainable = false;
  return model;
}

const unfreeze = (model) => (model.layers[1].trainable = true);
const compile = (model, loss) => model.compile({optimizer: tf.train.sgd(0.05), loss});

test.each([
  ['unfreezes a layer', false, unfreeze],
  ['unfreezes and compiles', true, (model) => unfreeze(model) && compile(model, model.loss)],
  ['compiles with another loss', true, (model) => compile(model, 'meanAbsoluteError')],
])('a callback that %s has the effect that it has in model.fit', async (_, isFrozen, change) => {
  const [ours, theirs] = [build(isFrozen), build(isFrozen)];
  const options = (model) => ({
    epochs: 3,
    shuffle: false,
    verbose: 0,
    callbacks: {onEpochEnd: (epoch) => epoch === 0 && change(model)},
  });
  await bayes.fit(ours, x, y, options(ours));
  await theirs.fit(tf.tensor(x), tf.tensor(y), options(theirs));
  expectClose(weightsOf(ours), weightsOf(theirs));
});
