import {Rng} from 'tfjs-bayes';
import {distance} from '../../examples/cmb/compare/distance';
import {fitBands} from '../../examples/cmb/sky/band-fit';
import {Bands} from '../../examples/cmb/sky/bands';
import {cosmologyAt, darkEnergy} from '../../examples/cmb/sky/cosmology';
import {FlatSky} from '../../examples/cmb/sky/flat-sky';
import {mapLikelihood} from '../../examples/cmb/compare/likelihood';
import {Periodogram} from '../../examples/cmb/sky/periodogram';
import {inputGains} from '../../examples/cmb/sky/preprocessing';
import {temperatureSpectrum} from '../../examples/cmb/sky/spectrum';
import {expectClose} from '../support/close';

const sky = new FlatSky(256, 20);
const bands = new Bands(sky);
const spectrumAt = (target) => temperatureSpectrum(cosmologyAt(target));
const modesAt = (target) => sky.drawModes(spectrumAt(target), new Rng(1, ...target.map(String)));

/** The definition: each mode is an independent normal. */
function logDensity(modes, target) {
  const stds = sky.modeStd(spectrumAt(target));
  return stds.reduce(
    (sum, std, i) => (std > 0 ? sum - (modes[i] / std) ** 2 / 2 - Math.log(std) : sum),
    0,
  );
}

describe.each([[[0.3, 0.5, -0.2]], [[0.8, -0.94, -0.98]], [[-0.95, 0.95, 0.9]]])(
  'a map made at %j',
  (truth) => {
    const modes = modesAt(truth);
    const measured = bands.rings.measure(modes);
    const fit = fitBands(bands, bands.average(measured));
    const {valueAndGradient} = mapLikelihood(bands.rings, measured, fit.target);

    test('is fitted at the right peak', () => {
      expectClose(fit.target, truth, {absolute: 0.3});
      // The 99.9% point for 50 bands is 87.
      expect(fit.chiSquare).toBeLessThan(87);
    });

    test('has the likelihood of its modes, to 0.03 plus 0.5% of the fall from the peak', () => {
      const rng = new Rng(2);
      const points = [
        truth,
        ...[1, 2, 3, 4].map(() =>
          truth.map((value, i) => value + [0.04, 0.02, 0.01][i] * rng.uniform()),
        ),
      ];
      expectClose(
        points.map((point) => valueAndGradient(point).value - valueAndGradient(fit.target).value),
        points.map((point) => logDensity(modes, point) - logDensity(modes, fit.target)),
        {absolute: 0.03, relative: 0.005},
      );
    });

    test('has the gradient of finite differences', () => {
      const at = (i, step) => valueAndGradient(truth.with(i, truth[i] + step)).value;
      const slopes = truth.map((_, i) => (at(i, 1e-5) - at(i, -1e-5)) / 2e-5);
      expectClose(valueAndGradient(truth).gradient, slopes, {absolute: 1e-3, relative: 1e-4});
    });
  },
);

test('modes of twice the central power give ln 2 in every band and every cell', () => {
  const modes = sky.modeStd(spectrumAt([0, 0, 0])).map((std) => -Math.SQRT2 * std);
  expectClose(bands.summary(modes), [Math.LN2, ...Array(50).fill(0)]);
  const image = new Periodogram(sky, inputGains(sky, 'whiten'), 32).image(modes);
  // The corner is beyond ℓ = 2500.
  expectClose(
    [image[0], image[31], image[20 * 32 + 20], image.at(-1)],
    [Math.LN2, Math.LN2, Math.LN2, 0],
  );
});

test('the distance between Gaussians has its closed form', () => {
  const gaussian = (mean, variance) => ({
    mean: [[mean, 0]],
    covariance: [
      [
        [variance, 0],
        [0, variance],
      ],
    ],
  });
  const {shift, width, kl} = distance(gaussian(2, 4), gaussian(0, 1));
  expectClose([shift, width, kl], [Math.SQRT2, 2, Math.log(4) + 1 / 4 + 1 / 2 - 1]);
});

test('Ω_Λ is the paper’s for its example', () => {
  expect(darkEnergy([0.0259, 0.15773])).toBeCloseTo(0.59761, 4);
});
