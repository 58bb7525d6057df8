import * as tf from '@tensorflow/tfjs';
import fc from 'fast-check';
import {EigenvalueDecomposition} from 'ml-matrix';
import * as bayes from 'tfjs-bayes';
import {onWasm} from './support/backends';
import {expectClose, flat} from './support/close';
import {normalTensor, weightsOf} from './support/models';

onWasm();

const {layers} = bayes;
const upTo = (max) => fc.integer({min: 1, max});
const share = upTo(999).map((thousandths) => thousandths / 1000);
const check = (property, numRuns) => fc.assert(property, {seed: 1, numRuns});

const HIDDEN = {
  flipoutDense: {units: 5, activation: 'relu'},
  reparamDense: {units: 5, activation: 'tanh'},
  localReparamDense: {units: 5},
  dropConnectDense: {units: 5, rate: 0.3},
  mcDropout: {rate: 0.3},
  concreteDropout: {},
};

/** An untrained regressor whose head has strong correlations, and rows for it. */
const regressors = fc
  .record({
    hidden: fc.constantFrom(...Object.keys(HIDDEN)),
    dimensions: upTo(5),
    covariance: fc.constantFrom('full', 'diagonal'),
    targetScale: fc.constantFrom(1e-9, 1, 3e5),
    rows: upTo(20),
    seed: fc.integer(),
  })
  .map(({hidden, rows, ...head}) => ({
    ...head,
    model: tf.sequential({
      layers: [
        layers[hidden]({...HIDDEN[hidden], inputShape: [3], seed: head.seed}),
        layers.gaussianHead({...head, scaleInitializer: 'heNormal'}),
      ],
    }),
    x: normalTensor([rows, 3], head.seed),
  }));

test('predicted covariances are symmetric and positive definite, from one draw or several', () =>
  check(
    fc.asyncProperty(regressors, upTo(6), async ({model, x, seed}, samples) => {
      const p = await bayes.predict(model, x, {samples, seed});
      for (const matrix of [...p.covariance, ...p.aleatoricCovariance]) {
        expect(matrix).toEqual(matrix.map((row, i) => row.map((_, j) => matrix[j][i])));
        const correlation = matrix.map((row, i) =>
          row.map((value, j) => value / Math.sqrt(matrix[i][i] * matrix[j][j])),
        );
        const {realEigenvalues} = new EigenvalueDecomposition(correlation);
        expect(Math.min(...realEigenvalues)).toBeGreaterThan(1e-12);
      }
    }),
    30,
  ));

test('results do not depend on the batch size', () =>
  check(
    fc.asyncProperty(regressors, upTo(25), async (regressor, batchSize) => {
      const {model, x, seed, targetScale} = regressor;
      const y = (await bayes.samplePredictive(model, x, {samples: 1, seed}))[0];
      const inUnits = (values) => flat(values).map((value) => value / targetScale);
      const results = async (options) => [
        inUnits(await bayes.sample(model, x, options)),
        inUnits((await bayes.predict(model, x, options)).std),
        inUnits(await bayes.samplePredictive(model, x, options)),
        await bayes.logPredictiveDensity(model, x, y, options),
      ];
      const options = {samples: 3, seed};
      expectClose(await results({...options, batchSize}), await results(options));
    }),
    20,
  ));

test('coverage rises with the level, jointly and for each output', () =>
  check(
    fc.asyncProperty(
      regressors,
      fc.array(share, {minLength: 2}),
      async ({model, x, seed}, levels) => {
        levels.sort((a, b) => a - b);
        const [y] = await bayes.samplePredictive(model, x, {samples: 1, seed});
        const p = await bayes.predict(model, x, {samples: 40, seed});
        const curves = [bayes.coverage(p, y, levels), ...bayes.marginalCoverage(p, y, levels)];
        for (const curve of [...curves, bayes.reliability(p, y).observed]) {
          expect(curve).toEqual(curve.toSorted((a, b) => a - b));
        }
        // A constant curve would be sorted too.
        expect(bayes.coverage(p, y, [1e-12, 1 - 1e-12])).toEqual([0, 1]);
      },
    ),
    20,
  ));

const optional = (options) => fc.record(options, {requiredKeys: []});
const rate = share.map((value) => 0.9 * value);

const linear = optional({
  activation: fc.constantFrom('relu', 'tanh', 'softplus', 'hardSigmoid'),
  useBias: fc.boolean(),
  trainable: fc.boolean(),
  kernelInitializer: fc.constantFrom('heNormal', 'glorotUniform', 'ones'),
  kernelRegularizer: share.map((l2) => tf.regularizers.l2({l2})),
  kernelConstraint: fc.constantFrom('nonNeg', 'maxNorm'),
});
const variational = optional({
  prior: optional({
    mean: fc.oneof(share, fc.constant('initial')),
    std: share,
    trainable: fc.boolean(),
  }),
  rhoRegularizer: share.map((strength) => bayes.regularizers.sum({strength})),
  numExamples: upTo(1000),
});
const window = (inputShape) => [
  fc.record({inputShape: fc.constant(inputShape), filters: upTo(3), kernelSize: upTo(3)}),
  optional({
    padding: fc.constantFrom('valid', 'same'),
    dataFormat: fc.constantFrom('channelsLast', 'channelsFirst'),
  }),
  fc.oneof(optional({strides: upTo(2)}), optional({dilationRate: upTo(2)})),
];
const MAPS = {
  Dense: [fc.record({units: upTo(4)})],
  Conv1d: window([5, 5]),
  Conv2d: window([5, 5, 5]),
};
const seeded = fc.record({seed: fc.integer()});
const masked = optional({noiseShape: fc.constantFrom([null, 1], [1, null])});
const perColumn = fc.oneof(share, fc.tuple(share, share, share));
const head = [
  seeded,
  fc.constant({dimensions: 3}),
  optional({estimator: fc.constantFrom('flipout', 'reparam', 'localReparam')}),
];
const targetStatistics = optional({targetMean: perColumn, targetScale: perColumn});

/** The parts of each factory's options. */
const OPTIONS = {
  mcDropout: [seeded, masked, fc.record({rate})],
  concreteDropout: [
    seeded,
    masked,
    optional({initialRate: share, lengthScale: share, temperature: share, numExamples: upTo(99)}),
  ],
  standardize: [optional({mean: perColumn, std: perColumn})],
  batchRenorm: [
    optional({
      momentum: share,
      epsilon: share,
      center: fc.boolean(),
      scale: fc.boolean(),
      rMax: upTo(5),
      dMax: upTo(5),
      schedule: fc.record({start: fc.constant(0), rMaxAt: upTo(9), dMaxAt: upTo(9)}),
    }),
  ],
  gaussianHead: [
    ...head,
    targetStatistics,
    optional({
      covariance: fc.constantFrom('full', 'diagonal'),
      scaleInitializer: fc.constant('heNormal'),
    }),
  ],
  studentTHead: [...head, targetStatistics],
  logNormalHead: [...head, optional({logMean: perColumn, logScale: perColumn})],
  countHead: [
    ...head,
    targetStatistics,
    optional({distribution: fc.constantFrom('negativeBinomial', 'poisson')}),
  ],
  mixtureHead: [...head, targetStatistics, optional({components: upTo(4)})],
  variational: [seeded, variational, upTo(4).map((units) => ({layer: tf.layers.dense({units})}))],
};

function optionsOf(name) {
  const [, noise, map] = /^(.+)(Dense|Conv1d|Conv2d)$/.exec(name) ?? [];
  const own = noise === 'dropConnect' ? fc.record({rate}) : variational;
  const parts = OPTIONS[name] ?? [seeded, linear, own, ...MAPS[map]];
  return fc.tuple(...parts).map((list) => Object.assign({inputShape: [3]}, ...list));
}

test.each(Object.keys(layers))('%s with any options is the same layer after JSON', (name) =>
  check(
    fc.asyncProperty(optionsOf(name), async (options) => {
      const model = tf.sequential({layers: [layers[name](options)]});
      const copy = await tf.models.modelFromJSON(JSON.parse(model.toJSON()));
      const x = normalTensor([2, ...options.inputShape]);
      const describe = (m) => ({
        config: m.layers[0].getConfig(),
        weights: weightsOf(m),
        kl: bayes.klDivergence(m),
        output: flat(m.predict(x)),
      });
      expect(describe(copy)).toEqual(describe(model));
    }),
    10,
  ),
);
