import {Rng} from 'tfjs-bayes';
import {PRIOR_CENTRE} from '../../examples/cmb/sky/cosmology';
import {FlatSky} from '../../examples/cmb/sky/flat-sky';
import {inputGains} from '../../examples/cmb/sky/preprocessing';
import {temperatureSpectrum} from '../../examples/cmb/sky/spectrum';
import {expectClose} from '../support/close';

const cl = temperatureSpectrum(PRIOR_CENTRE);
const meanSquare = (values) => values.reduce((sum, v) => sum + v * v, 0) / values.length;

/** |Σ map · exp(−2πi k·x / n)|² for every k, from the definition: no code of the simulator's. */
function periodogram(map, n) {
  const turns = Array.from({length: n}, (_, i) => (2 * Math.PI * i) / n);
  const [cos, sin] = [turns.map(Math.cos), turns.map(Math.sin)];
  const pass = ([re, im]) => {
    const out = [new Float64Array(n * n), new Float64Array(n * n)];
    for (let i = 0; i < n * n; i++) {
      const [k, row] = [Math.floor(i / n), i % n];
      for (let x = 0; x < n; x++) {
        const t = (k * x) % n;
        out[0][i] += re[row * n + x] * cos[t] + im[row * n + x] * sin[t];
        out[1][i] += im[row * n + x] * cos[t] - re[row * n + x] * sin[t];
      }
    }
    return out;
  };
  const [re, im] = pass(pass([Float64Array.from(map), new Float64Array(n * n)]));
  return re.map((value, i) => value ** 2 + im[i] ** 2);
}

/** C_ℓ at a fractional ℓ. */
const spectrumAt = (ell) => cl[Math.floor(ell)] * (1 - (ell % 1)) + cl[Math.ceil(ell)] * (ell % 1);

describe('FlatSky', () => {
  test.each([
    [64, 20],
    [48, 3],
    [45, 10],
    [37, 2.5],
  ])('maps of %i pixels over %f° have the power they were given', (size, field) => {
    const sky = new FlatSky(size, field);
    const side = (field * Math.PI) / 180;
    const k = (i) => ((i > size / 2 ? i - size : i) * 2 * Math.PI) / side;
    const rng = new Rng(0);
    const bands = new Map();
    for (let draw = 0; draw < 100; draw++) {
      periodogram(sky.simulate(cl, rng), size).forEach((power, i) => {
        const ell = Math.hypot(k(Math.floor(i / size)), k(i % size));
        const measured = (power * side ** 2) / size ** 4;
        if (ell < 2 || ell > 2500) {
          if (draw === 0) expect(measured).toBeLessThan(1e-6 * cl[2500]);
          return;
        }
        const band = Math.floor(ell / k(3));
        const [sum, count] = bands.get(band) ?? [0, 0];
        bands.set(band, [sum + measured / spectrumAt(ell), count + 1]);
      });
    }
    // Cosmic variance: the mean of n modes' power has a relative error of √(2/n).
    const zScore = ([sum, count]) => (sum / count - 1) / Math.sqrt(2 / count);
    const total = [...bands.values()].reduce((a, b) => [a[0] + b[0], a[1] + b[1]]);
    expect(bands.size).toBeGreaterThan(5);
    for (const band of [...bands.values(), total]) expect(Math.abs(zScore(band))).toBeLessThan(4);
  });

  test.each([2, 7, 12])('the modes of a %i-pixel map hold its Fourier power', (size) => {
    const map = new Rng(1).normals(size * size);
    const modes = new FlatSky(size, 5).modes(map);
    // The real modes at (±u, ±v) share the power of the complex ones there.
    const mirrored = (values, i) => {
      const both = (j) => [j, (size - j) % size];
      const rows = both(Math.floor(i / size));
      return rows.flatMap((u) => both(i % size).map((v) => values[u * size + v]));
    };
    const amplitudes = periodogram(map, size).map((power) => Math.sqrt(power) / size ** 2);
    const pooled = (values) => Array.from(values, (_, i) => meanSquare(mirrored(values, i)));
    expectClose(pooled(modes), pooled(amplitudes), {absolute: 1e-8});
  });

  test('a seed fixes the map', () => {
    const draw = (seed) => new FlatSky(9, 5).simulate(cl, new Rng(seed));
    expect(draw(0)).toEqual(draw(0));
    expect(draw(0)).not.toEqual(draw(1));
  });

  test('refuses a bad size, field or map', () => {
    expect(() => new FlatSky(8.5, 20)).toThrow(/size must be an integer ≥ 2, got 8.5/);
    expect(() => new FlatSky(8, 0)).toThrow(/field must be a positive/);
    expect(() => new FlatSky(8, 20).modes(new Float32Array(63))).toThrow(/8×8 pixels, got 63/);
    expect(() => inputGains(new FlatSky(8, 0.1), 'whiten')).toThrow(/0.1° holds no multipole/);
  });
});

describe.each(['whiten', 'scale'])('preprocessing by %s', (preprocessing) => {
  const sky = new FlatSky(50, 3);
  const gains = inputGains(sky, preprocessing);

  test('gives a map in μK the input that training simulates directly', () => {
    const filtered = sky.filter(sky.simulate(cl, new Rng(2)), gains);
    expectClose(filtered, sky.simulate(cl, new Rng(2), gains), {absolute: 1e-4});
  });

  test.each([1, 2])(
    'keeps the amplitude: %i times the central power has that variance',
    (ratio) => {
      const rng = new Rng(3);
      const scaled = cl.map((value) => value * ratio);
      const rms = Array.from(
        {length: 300},
        () => meanSquare(sky.simulate(scaled, rng, gains)) ** 0.5,
      );
      expectClose(meanSquare(rms), ratio, {relative: 0.06});
    },
  );
});
