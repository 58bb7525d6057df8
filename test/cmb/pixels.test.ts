import {mean} from 'd3-array';
import {Rng} from 'tfjs-bayes';
import {cosmologyAt} from '../../examples/cmb/sky/cosmology';
import {temperatureSpectrum} from '../../examples/cmb/sky/spectrum';
import {skyOf, whiten, whiteningTaps} from '../../examples/cmb/sky/whitening-filter';
import {cutOutView, withRandomTails} from '../../examples/cmb/training';

const spectrumAt = (target) => temperatureSpectrum(cosmologyAt(target));
const taps = whiteningTaps();
const largestGap = (a, b) =>
  a.reduce((most, value, i) => Math.max(most, Math.abs(value - b[i])), 0);

test('a training map is what whitening makes of a raw cut-out, whatever its mean', () => {
  const cl = spectrumAt([0.3, -0.8, 0.5]);
  const field = skyOf(96).simulate(cl, new Rng(1));
  const raw = field.filter((_, i) => i % 96 < 64 && i < 96 * 64).map((value) => value + 300);
  const simulated = cutOutView(64).simulate(cl, new Rng(1));
  expect(largestGap(whiten(raw, 64, taps), simulated)).toBeLessThan(1e-3);
});

test('at the centre of the prior a whitened map is close to white noise', () => {
  const map = cutOutView(136).simulate(spectrumAt([0, 0, 0]), new Rng(2));
  const product = (lag) => mean(map.slice(lag), (value, i) => value * map[i]);
  // An eighth of the modes lie past ℓ = 2500, and are empty.
  expect(product(0)).toBeGreaterThan(0.7);
  expect(product(0)).toBeLessThan(1);
  for (const lag of [1, 2, 5, 128]) expect(Math.abs(product(lag))).toBeLessThan(0.2);
});

test('about half of the training skies go on past ℓ = 2500, and none changes before it', () => {
  const [cl, rng] = [spectrumAt([0, 0, 0]), new Rng(3)];
  const {simulate} = withRandomTails({shape: [], simulate: (spectrum) => spectrum});
  const spectra = Array.from({length: 200}, () => simulate(cl, rng));
  for (const spectrum of spectra) expect(largestGap(cl, spectrum)).toBe(0);
  expect(Math.abs(mean(spectra, ({length}) => Number(length > 2501)) - 0.5)).toBeLessThan(0.1);
  // CAMB's spectrum falls to about a quarter from ℓ = 2500 to 3000.
  const falls = spectra.flatMap((spectrum) => spectrum[3000] / cl[2500] || []);
  expect(Math.min(...falls)).toBeLessThan(0.15);
  expect(Math.max(...falls)).toBeGreaterThan(0.4);
});
