import {Rng} from 'tfjs-bayes';
import {cosmologyAt} from '../../examples/cmb/sky/cosmology';
import {CutOut} from '../../examples/cmb/infer/cut-out';
import {CutOutBands} from '../../examples/cmb/infer/cut-out-bands';
import {FlatSky} from '../../examples/cmb/sky/flat-sky';
import {PAPER_CONDITIONS} from '../../examples/cmb/sky/instrument';
import {temperatureSpectrum} from '../../examples/cmb/sky/spectrum';

const [height, width, noise] = [128, 150, 8];
const {pixel} = PAPER_CONDITIONS;
const cutOut = new CutOut(height, width, pixel);
const bands = new CutOutBands(cutOut, {...PAPER_CONDITIONS, noise});
const target = [0.5, -0.6, 0.3];

test('band powers of simulated cut-outs have the predicted mean and variance', () => {
  const [sky, rng, count] = [new FlatSky(320, (320 * pixel) / 60), new Rng(0), 100];
  const cl = temperatureSpectrum(cosmologyAt(target));
  const expected = bands.expect(target);
  const scores = Array.from({length: count}, () => {
    const whole = sky.simulate(cl, rng);
    const map = new Float32Array(height * width).map(
      (_, i) => whole[320 * Math.floor(i / width) + (i % width)] + (noise / pixel) * rng.normal(),
    );
    const observed = bands.measure(cutOut.periodogram(cutOut.whiten(map)));
    return observed.map((power, b) => (power / expected[b] - 1) * Math.sqrt(bands.counts[b] / 2));
  });
  expect(expected.length).toBeGreaterThan(25);
  for (const band of expected.keys()) {
    const total = scores.reduce((sum, row) => sum + row[band], 0);
    expect(Math.abs(total / Math.sqrt(count))).toBeLessThan(3.5);
  }
  const variance = scores.flat().reduce((sum, z) => sum + z * z, 0) / scores.flat().length;
  expect(Math.abs(variance - 1)).toBeLessThan(0.15);
});

test('the likelihood’s gradient matches finite differences', () => {
  const {valueAndGradient} = bands.likelihood(bands.expect([0.4, -0.5, 0.35]));
  valueAndGradient(target).gradient.forEach((slope, i) => {
    const [up, down] = [1e-5, -1e-5].map((h) => valueAndGradient(target.with(i, target[i] + h)));
    expect((up.value - down.value) / 2e-5 / slope).toBeCloseTo(1, 4);
  });
});
