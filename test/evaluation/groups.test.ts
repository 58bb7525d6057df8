import * as bayes from 'tfjs-bayes';
import {expectClose} from '../support/close';
import {standardNormal} from './fixtures';

const stored = (calibration) => JSON.parse(JSON.stringify(calibration));
const share = (flags) => flags.filter(Boolean).length / flags.length;

/** One row in five is of a group whose noise is five times as large. */
function sites(seed) {
  const rng = new bayes.Rng(seed);
  const groups = Array.from({length: 5000}, (_, n) => (n % 5 ? 7 : '__proto__'));
  return {groups, y: groups.map((group) => rng.normal() * (group === 7 ? 1 : 5))};
}

test.each([
  ['moments', standardNormal, (p, n) => 1.644854 * p.std[n][0]],
  ['elements', (y) => ({mean: y.map(() => 0), std: y.map(() => 1)}), (p, n) => 1.644854 * p.std[n]],
  [
    'quantiles',
    (y) => ({quantiles: y.map(() => [[-1, 1]]), levels: [0.05, 0.95]}),
    (q, n) => q[n][0][1],
  ],
])('conformal calibration of %s holds in each group', (_, predict, halfWidth) => {
  const [held, {groups, y}] = [sites(1), sites(2)];
  const options = {method: 'conformal', level: 0.9};
  const coverageIn = (calibrated) =>
    ['__proto__', 7].map((group) =>
      share(
        y.flatMap((v, n) => (groups[n] === group ? Math.abs(v) <= halfWidth(calibrated, n) : [])),
      ),
    );
  const pooled = bayes.fitCalibration(predict(held.y), held.y, options);
  expect(coverageIn(bayes.applyCalibration(predict(y), pooled))[0]).toBeLessThan(0.6);
  const each = stored(
    bayes.fitCalibration(predict(held.y), held.y, {...options, groups: held.groups}),
  );
  expectClose(coverageIn(bayes.applyCalibration(predict(y), each, {groups})), [0.9, 0.9], {
    absolute: 0.03,
  });
});

test('conformal sets hold for a rare class, as a class or as a group', () => {
  const [held, fresh] = [1, 2].map((seed) => {
    const rng = new bayes.Rng(seed);
    const chances = Array.from({length: 8000}, () => rng.uniform() ** 9);
    const labels = chances.map((p) => Number(rng.uniform() < p));
    return {probabilities: chances.map((p) => [1 - p, p]), labels};
  });
  const coverageOf = (options, applied) => {
    const rule = stored(bayes.fitConformalSets(held, held.labels, {level: 0.9, ...options}));
    const sets = bayes.conformalSets(fresh, rule, applied);
    return [0, 1].map((k) =>
      share(sets.filter((_, n) => fresh.labels[n] === k).map((set) => set.includes(k))),
    );
  };
  expect(coverageOf({})[1]).toBeLessThan(0.6);
  expectClose(coverageOf({perClass: true}), [0.9, 0.9], {absolute: 0.035});
  expect(coverageOf({groups: held.labels}, {groups: fresh.labels})).toEqual(
    coverageOf({perClass: true}),
  );
});

describe('refuses', () => {
  const y = [1, 2, 3];
  const [p, groups] = [standardNormal(y), ['a', 'a', 'b']];
  const fit = (options) => bayes.fitCalibration(p, y, options);
  const c = {probabilities: y.map(() => [0.5, 0.5])};
  test.each([
    [
      "group 'b': conformal calibration at level 0.6",
      () => fit({method: 'conformal', level: 0.6, groups}),
    ],
    [
      'class 1: conformal calibration',
      () => bayes.fitConformalSets(c, [0, 0, 0], {level: 0.5, perClass: true}),
    ],
    ['for each of the 3 rows', () => fit({groups: ['a']})],
    ['groups[1] must be a name or a number', () => fit({groups: ['a', null, 'a']})],
    ['for each of the 3 rows, got undefined', () => bayes.applyCalibration(p, fit({groups}))],
    ['fitted without them', () => bayes.applyCalibration(p, fit({}), {groups})],
    [
      "groups[2] must be a group that was calibrated, ['a', 'b'], got 'toString'",
      () => bayes.applyCalibration(p, fit({groups}), {groups: ['a', 'b', 'toString']}),
    ],
  ])('%s', (message, call) => expect(call).toThrow(message));
});
