import {mean, sum} from 'd3-array';
import {Rng} from 'tfjs-bayes';
import {fisherStd} from '../../examples/cmb/reproduce/fisher';
import {FlatSky} from '../../examples/cmb/sky/flat-sky';

test('over the prior, the Fisher variances add up to the exact posterior’s summed MSE of 0.012', () => {
  const [sky, rng] = [new FlatSky(128, 10), new Rng(0)];
  const targets = Array.from({length: 20}, () => [0, 1, 2].map(() => 1.96 * (rng.uniform() - 0.5)));
  const variance = mean(targets, (target) => sum(fisherStd(sky, target), (std) => std ** 2));
  // This sky has a quarter of the area.
  expect(Math.abs(variance / 4 / 0.012 - 1)).toBeLessThan(0.15);
});
