import * as tf from '@tensorflow/tfjs';
import * as bayes from 'tfjs-bayes';
import {leakedBy, onWasm} from '../support/backends';
import {flat} from '../support/close';

onWasm();

const x = Array.from({length: 32}, (_, i) => i / 16 - 1);
const y = x.map((value, i) => Math.sin(2 * value) + 0.1 * Math.cos(7 * i));

function compiled(layers, optimizer: tf.Optimizer = tf.train.adam(0.02)) {
  const model = tf.sequential({layers});
  model.compile({optimizer, loss: bayes.losses.gaussianNll});
  return model;
}

function hidden(seed, args = {}) {
  const kernelInitializer = tf.initializers.heNormal({seed});
  return tf.layers.dense({
    inputShape: [1],
    units: 8,
    activation: 'elu',
    kernelInitializer,
    ...args,
  });
}

const head = (seed) => bayes.layers.gaussianHead({dimensions: 1, seed});
const build = (seed) => compiled([hidden(seed), head(seed)]);
const weightsOf = ({models}) => models.map((model) => model.getWeights().flatMap(flat));

test('members fit the data, agree on it and part ways beyond it', async () => {
  const options = {members: 3, epochs: 100, seed: 0};
  const {models, histories} = await bayes.fitEnsemble(build, x, y, options);
  expect(histories.map(({history}) => history.nll.length)).toEqual([100, 100, 100]);
  const {mean, epistemicStd} = await bayes.predict(models, [0.5, 6], {samples: 1});
  expect(Math.abs(mean[0][0] - Math.sin(1))).toBeLessThan(0.15);
  expect(epistemicStd[1][0]).toBeGreaterThan(5 * epistemicStd[0][0]);
});

test('one seed repeats the ensemble, and a larger one starts with the same members', async () => {
  const run = async (members, seed) =>
    weightsOf(await bayes.fitEnsemble(build, x, y, {members, seed, batchSize: 8}));
  const three = await run(3, 0);
  expect(await run(2, 0)).toEqual(three.slice(0, 2));
  expect(new Set([...three, ...(await run(2, 1))].map(String)).size).toBe(5);
});

test('each member meets its own order of the rows and its own noise', async () => {
  const seen = {order: [], noise: []};
  const watched = (seed) => {
    const [drop, next] = [bayes.layers.mcDropout({inputShape: [1], rate: 0.5}), head(seed)];
    const model = compiled([drop, next]);
    drop.setCallHook((rows) => seen.order.push(flat([rows].flat()[0]).join()));
    next.setCallHook((rows) => seen.noise.push(flat([rows].flat()[0]).map(Boolean).join()));
    return model;
  };
  await bayes.fitEnsemble(
    watched,
    x.map((value) => value + 2),
    y,
    {members: 3, seed: 1},
  );
  expect([new Set(seen.order).size, new Set(seen.noise).size]).toEqual([3, 3]);
});

test('progress is one count over all members, even when they stop early', async () => {
  const events = [];
  const {histories} = await bayes.fitEnsemble(build, x, y, {
    members: 2,
    epochs: 4,
    callbacks: bayes.callbacks.earlyStopping({monitor: 'loss', patience: 1, minDelta: 1e9}),
    onProgress: ({done, total}) => events.push(`${done}/${total}`),
  });
  expect(histories.map(({epoch}) => epoch.length)).toEqual([2, 2]);
  expect(events.join(' ')).toBe('1/8 2/8 4/8 5/8 6/8 8/8');
});

test('a function gives each member its own callbacks', async () => {
  const calls = [];
  const callbacks = (member) => ({onEpochEnd: async (epoch) => void calls.push([member, epoch])});
  await bayes.fitEnsemble(build, x, y, {members: 2, epochs: 2, callbacks});
  expect(calls.join(' ')).toBe('0,0 0,1 1,0 1,1');
});

test('cancelling in the second member leaks nothing', async () => {
  const controller = new AbortController();
  const onProgress = ({done}) => done === 6 && controller.abort(new Error('enough'));
  const options = {epochs: 4, signal: controller.signal, onProgress};
  const run = () => expect(bayes.fitEnsemble(build, x, y, options)).rejects.toThrow('enough');
  expect(await leakedBy(run)).toBe(0);
});

test('a failure spares a frozen trunk that the members share', async () => {
  const trunk = tf.sequential({layers: [hidden(1, {trainable: false})]});
  const onTrunk = (seed) => compiled([trunk, head(seed)]);
  const run = () => expect(bayes.fitEnsemble(onTrunk, x, [1])).rejects.toThrow(/equally many/);
  expect(await leakedBy(run)).toBe(0);
  expect((await bayes.fitEnsemble(onTrunk, x, y, {members: 2})).models).toHaveLength(2);
});

test('members that are not independent, and bad options, are refused without a leak', async () => {
  const [optimizer, model] = [tf.train.adam(), build(1)];
  const cases = [
    [() => build(1), {}, /member 1 starts from the same weights/],
    [() => model, {}, /shares trainable weights/],
    [(seed) => compiled([hidden(seed), head(seed)], optimizer), {}, /shares its optimizer/],
    [(seed) => tf.sequential({layers: [hidden(seed)]}), {}, /model.compile/],
    [(seed, member) => (member < 2 ? build(seed) : undefined), {}, /must be a LayersModel/],
    [model, {}, /a function from a seed/],
    [build, {members: 0}, /members must be a positive integer/],
    [build, {members: 1e9}, /members must be at most/],
    [build, {size: 2}, /unknown option 'size'/],
    [build, {onProgress: true}, /onProgress must be a function/],
  ];
  for (const [builder, options, message] of cases as never[][]) {
    const run = () => expect(bayes.fitEnsemble(builder, x, y, options)).rejects.toThrow(message);
    expect(await leakedBy(run)).toBe(0);
  }
});
