import fc from 'fast-check';
import {determinant} from 'ml-matrix';
import * as sbi from 'tfjs-bayes/sbi';
import {Rng} from '../../src/core/random/rng';
import {Flow} from '../../src/sbi/flows/flow';
import {fitScales, standardize} from '../../src/sbi/data/scaler';
import {Spline} from '../../src/sbi/flows/spline';
import {Affine} from '../../src/sbi/flows/transform';
import {expectClose} from '../support/close';
import {grid, share, SMALL, sum} from './models';

const row = (values) => ({values: Float32Array.from(values), shape: [1, values.length]});
const moved = (values, i, by) => values.map((value, j) => (j === i ? value + by : value));

/** Central differences of a function of a vector. */
const slopes = (f, at, step, indices = [...at.keys()]) =>
  indices.map((i) => (f(moved(at, i, step)) - f(moved(at, i, -step))) / (2 * step));

/** A flow far from the identity: random last layers, with the masks kept. */
function randomFlow(flow, dimensions) {
  const layout = {flow, transforms: 3, hiddenUnits: 12, bins: 5, dimensions, contextWidth: 2};
  const model = new Flow(layout);
  const [weights, rng] = [new Float32Array(model.size), new Rng(dimensions)];
  model.initialize(weights, rng);
  for (const step of model['steps']) step.conditioner.initialize(weights, rng, 2);
  return {model, weights, rng};
}

describe.each(['maf', 'spline'])('%s', (flow) => {
  const transform = new Affine(flow === 'spline' ? new Spline(5) : undefined);
  const within = (size) =>
    fc.integer({min: -1000, max: 1000}).map((i) => (size * (i + 0.37)) / 1000);
  const lists = fc.array(within(2), {minLength: transform.size, maxLength: transform.size});

  test('the elementwise transform inverts, and its derivatives match finite differences', () => {
    const property = fc.property(within(6), lists, (x, parameters) => {
      const y = transform.forward(x, parameters, 0);
      const {logSlope} = transform;
      expectClose(transform.inverse(y, parameters, 0), x, {absolute: 1e-9, relative: 0});
      const [slope] = slopes(([at]) => transform.forward(at, parameters, 0), [x], 1e-7);
      expectClose(logSlope, Math.log(slope));
      const loss = ([at, ...rest]) => 0.7 * transform.forward(at, rest, 0) + transform.logSlope;
      const gradient = [];
      const byX = transform.backward(x, parameters, 0, 0.7, gradient);
      expectClose([byX, ...gradient], slopes(loss, [x, ...parameters], 1e-7));
    });
    fc.assert(property, {seed: 1, numRuns: 200});
  });

  describe.each([1, 2, 5])('in %i dimensions', (dimensions) => {
    const {model, weights, rng} = randomFlow(flow, dimensions);
    const [point, context] = [rng.normals(dimensions), rng.normals(2)];
    const toNoise = (values) => model.toNoise(weights, row(values), row(context));

    test('it inverts', () => {
      const values = {values: rng.normals(50 * dimensions), shape: [50, dimensions]};
      const {noise} = model.toNoise(weights, values, row(context));
      expect(sum(noise.values.map((z, i) => Math.abs(z - values.values[i])))).toBeGreaterThan(5);
      const back = model.fromNoise(weights, noise, row(context));
      expectClose(back.values, values.values, {absolute: 1e-3});
    });

    test('the log determinant is that of a numerical Jacobian', () => {
      const jacobian = [...point.keys()].map((i) =>
        slopes((at) => toNoise(at).noise.values[i], point, 1e-3),
      );
      const {logDeterminant} = toNoise(point);
      expectClose(logDeterminant, Math.log(determinant(jacobian)), {absolute: 5e-3});
    });

    test('gradients by the context and the weights match finite differences', () => {
      const gradient = new Float32Array(model.size);
      const {byContext} = model.differentiate(weights, row(point), row(context), gradient);
      const logProb = (w, c) => model.logProb(w, row(point), row(c))[0];
      const tolerance = {absolute: 0.01, relative: 0.02};
      expectClose(
        byContext.values,
        slopes((c) => logProb(weights, c), context, 1e-3),
        tolerance,
      );
      const some = [...weights.keys()].filter((i) => i % 7 === 0 && weights[i] !== 0);
      const numerical = slopes((w) => logProb(w, context), weights, 1e-3, some);
      expectClose(
        some.map((i) => gradient[i]),
        numerical,
        tolerance,
      );
    });
  });

  describe('fitted to a banana with a long-tailed second coordinate', () => {
    const rng = new Rng(2);
    const context = Array.from({length: 1000}, () => [3e5 + 1e4 * rng.normal()]);
    const y = context.map(([c]) => {
      const a = rng.normal();
      return [1e-9 * (a + (c - 3e5) / 1e4), Math.exp(0.5 * a * a + 0.5 * rng.normal())];
    });
    const given = [3.05e5];
    let fitted;
    beforeAll(async () => {
      fitted = await sbi.fitFlow(y, context, {...SMALL, flow, epochs: 25});
    });

    test('the density integrates to one, and the samples follow it', async () => {
      // A sinh grid reaches far into both tails of the second coordinate.
      const cells = grid(-6, 7, 80).flatMap((a) => grid(-9, 11, 250).map((u) => [a, u]));
      const points = cells.map(([a, u]) => [1e-9 * a, 0.2 * Math.sinh(u)]);
      const logProb = await fitted.logProb(points, given);
      const area = ((1e-9 * 13) / 80) * (20 / 250);
      const masses = logProb.map((v, i) => Math.exp(v) * area * 0.2 * Math.cosh(cells[i][1]));
      expectClose(sum(masses), 1, {absolute: 0.005});

      const samples = await fitted.sample(given, {count: 4000, seed: 0});
      const regions = [([a]) => a < 0.5e-9, ([a, b]) => a > 0.5e-9 && b < 0.2 * Math.sinh(3)];
      for (const region of regions) {
        const mass = sum(masses.filter((_, i) => region(points[i])));
        expectClose(share(samples, region), mass, {absolute: 0.025});
      }
    });

    test('it comes close to the true entropy', async () => {
      // ln 2πe + ln(1e-9 · 0.5) + E ln y₂, where E ln y₂ = 0.5.
      const entropy = Math.log(2 * Math.PI * Math.E) + Math.log(0.5e-9) + 0.5;
      expectClose(-sum(await fitted.logProb(y, context)) / y.length, entropy, {absolute: 0.15});
    });

    test('it saves and loads', async () => {
      const loaded = sbi.flowFromJSON(JSON.stringify(fitted));
      expect(await loaded.logProb(y, context)).toEqual(await fitted.logProb(y, context));
      const options = {count: 5, seed: 0};
      expect(await loaded.sample(given, options)).toEqual(await fitted.sample(given, options));
    });

    test('a long draw can be cancelled', async () => {
      const controller = new AbortController();
      const onProgress = () => controller.abort(new Error('enough'));
      const options = {count: 1e7, signal: controller.signal, onProgress};
      await expect(fitted.sample(given, options)).rejects.toThrow('enough');
    });

    test('values far outside the data have a finite density', async () => {
      const logProb = await fitted.logProb([[1e30, -1e30]], [-1e30]);
      const samples = await fitted.sample([1e30], {count: 20, seed: 1});
      expect([logProb, samples].flat(2).every(Number.isFinite)).toBe(true);
    });
  });
});

test.each([5, 0.1, 0])('a column that is always %d standardises to zeros', (value) => {
  const column = {values: new Float64Array(3).fill(value), shape: [3, 1]};
  expect(Array.from(standardize(fitScales(column), column).values)).toEqual([0, 0, 0]);
});

test('bad input is refused by name', async () => {
  const column = grid(0, 1, 20);
  await expect(sbi.fitFlow(column, column.slice(1))).rejects.toThrow(
    'y has 20 rows, but context has 19',
  );
  await expect(
    sbi.fitFlow(
      column.map(() => 5),
      column,
    ),
  ).rejects.toThrow('column 0 of y is constant');
  await expect(sbi.fitFlow(column, column, {flow: 'nsf'})).rejects.toThrow(
    "flow must be one of 'spline', 'maf'",
  );
  await expect(sbi.fitFlow(column, column, {hiddenUnits: 1e9})).rejects.toThrow('from 1 to 1024');
  await expect(sbi.fitFlow([1, 2], [1, 2])).rejects.toThrow('at least 10');
});
