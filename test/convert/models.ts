import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';

const {layers} = tf;
export const stack = (...list) => tf.sequential({layers: list});
export const dense = (units, args = {}) => layers.dense({units, activation: 'tanh', ...args});
const input = (...shape) => tf.input({shape});
const model = (inputs, outputs) => tf.model({inputs, outputs});

/** Overwrites all weights, biases and moving statistics too, with seeded values in (0.1, 0.5). */
export function trained(network) {
  const rng = new bayes.Rng(1);
  for (const weight of network.getWeights()) {
    const values = Array.from({length: weight.size}, () => 0.1 + 0.4 * rng.uniform());
    tf.tidy(() => weight.assign(tf.tensor(values, weight.shape)));
  }
  return network;
}

/** Four rows for each input. Sizes that are left open become 3. */
export function rowsFor(network) {
  const rng = new bayes.Rng(2);
  return network.inputs.map(({shape, dtype}) => {
    const sizes = [4, ...shape.slice(1).map((size) => size ?? 3)];
    const values = rng.normals(tf.util.sizeFromShape(sizes));
    return tf.tensor(dtype === 'int32' ? values.map((_, i) => i % 3) : values, sizes);
  });
}

/** Each makes a model, and gives its number of dense and convolution layers. */
export const architectures = {
  perceptron: () => [
    stack(dense(3, {inputDim: 2}), layers.dropout({rate: 0.3}), dense(2, {useBias: false})),
    2,
  ],
  'single layer': () => [stack(dense(2, {inputShape: [3]})), 1],
  'image network': () => [
    stack(
      layers.inputLayer({inputShape: [6, 6, 2]}),
      layers.conv2d({filters: 2, kernelSize: [3, 2], strides: 2, padding: 'same'}),
      layers.batchNormalization(),
      layers.leakyReLU({alpha: 0.2}),
      layers.conv2d({filters: 2, kernelSize: 2, activation: 'tanh'}),
      layers.flatten(),
      dense(2),
    ),
    3,
  ],
  'sequence network': () => [
    stack(
      layers.conv1d({inputShape: [6, 2], filters: 2, kernelSize: 2, padding: 'same'}),
      layers.spatialDropout1d({rate: 0.2}),
      layers.bidirectional({layer: layers.gru({units: 2}) as tf.RNN}),
      dense(2),
    ),
    2,
  ],
  'shared layer on two inputs': () => {
    const [a, b, shared] = [input(2), input(2), dense(3)];
    const joined = layers.concatenate().apply([shared.apply(b), shared.apply(a)] as never);
    return [model([a, b], dense(2).apply(joined)), 2];
  },
  'nested models': () => {
    const [x, inner] = [input(2), input(3)];
    const residual = model(inner, layers.add().apply([inner, dense(3).apply(inner)] as never));
    const trunk = stack(stack(dense(3, {inputShape: [2]})), residual);
    return [model(x, dense(2).apply(trunk.apply(x))), 3];
  },
  'time-distributed layer and model': () => [
    stack(
      layers.timeDistributed({inputShape: [3, 2], layer: dense(3)}),
      layers.timeDistributed({layer: stack(dense(2, {inputShape: [3]}))}),
      layers.flatten(),
    ),
    2,
  ],
  'initial state': () => {
    const [steps, state] = [input(3, 2), input(2)];
    const initialState = dense(2).apply(state);
    const last = layers.simpleRNN({units: 2}).apply(steps, {initialState});
    return [model([steps, state], dense(2).apply(last)), 2];
  },
  'layers of ours': () => [
    stack(
      bayes.layers.standardize({inputShape: [2]}),
      dense(3),
      bayes.layers.batchRenorm(),
      dense(2),
    ),
    2,
  ],
};

/** A frozen TensorFlow graph: logits = relu(x · a) · b. */
export function graphModel() {
  const node = (name, op, input = []) => ({name, op, input, attr: {}});
  const constant = (name) => node(name, 'Const');
  const placeholder = {...node('x', 'Placeholder'), attr: {dtype: {type: 'DT_FLOAT'}}};
  const nodes = [
    ...[placeholder, constant('a'), constant('b'), node('product', 'MatMul', ['x', 'a'])],
    ...[node('features', 'Relu', ['product']), node('logits', 'MatMul', ['features', 'b'])],
  ];
  return tf.loadGraphModel(
    tf.io.fromMemory({
      modelTopology: {node: nodes, versions: {producer: 1}},
      weightSpecs: [
        {name: 'a', shape: [1, 2], dtype: 'float32'},
        {name: 'b', shape: [2, 1], dtype: 'float32'},
      ],
      weightData: new Float32Array([1, -1, 1, 1]).buffer,
    }),
  );
}
