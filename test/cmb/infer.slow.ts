import * as bayes from 'tfjs-bayes';
import {run} from '../../examples/cmb/infer/command';
import {FlatSky} from '../../examples/cmb/sky/flat-sky';
import camb from './camb-spectra.json';
import {fits, npy, root} from './map-files';

const [log, warn] = ['log', 'warn'].map((name) =>
  jest.spyOn(console, name).mockImplementation(() => {}),
);

async function infer(path, ...flags) {
  warn.mockClear();
  await run([path, '--json', '--paper', ...flags]);
  return JSON.parse(log.mock.lastCall[0]);
}

const sky = new FlatSky(256, 20);
const rng = new bayes.Rng(0);
// The last eight are CAMB's own spectra at random points of the prior.
const cases = camb.spectra.slice(-8).map(({cosmology, cl}) => ({
  truth: [cosmology.omegaB, cosmology.omegaCdm, cosmology.aS],
  cl: Float64Array.from([0, 0, ...cl]),
}));
const maps = cases.map(({cl}) => sky.simulate(cl, rng));
const [map] = maps;

test('maps from CAMB’s spectra get tight constraints that hold the truth', async () => {
  const p = await infer(
    npy(
      maps.flatMap((one) => [...one]),
      [8, 256, 256],
    ),
  );
  expect(p.warnings).toEqual(Array(8).fill(null));
  expect(p.methods).toEqual(Array(8).fill('network'));
  expect(
    bayes.coverage(
      p,
      cases.map(({truth}) => truth),
      [0.999],
    ),
  ).toEqual([1]);
  for (const std of p.std)
    expect(std.map((value, i) => value < [1e-3, 6e-3, 6e-11][i])).toEqual([true, true, true]);
});

test('float64, Fortran order and a map alone give the same answer', async () => {
  const pair = await infer(npy([...maps[0], ...maps[1]], [2, 256, 256]));
  const byColumns = Array.from(
    {length: 2 * 256 ** 2},
    (_, i) => maps[i % 2][256 * ((i >> 1) % 256) + (i >> 9)],
  );
  expect(await infer(npy(byColumns, [2, 256, 256], {descr: '<f8', fortran: 'True'}))).toEqual(pair);
  expect((await infer(npy(map, [256, 256]))).mean[0][0]).toBeCloseTo(pair.mean[0][0], 7);
});

test('big-endian NumPy files and FITS in kelvin give the same answer', async () => {
  const [expected] = (await infer(npy(map, [256, 256]))).mean;
  const cards = {CD1_2: -0.078125, CD2_1: 0.078125, BUNIT: "'K_CMB'"};
  for (const write of [
    () => npy(map, [256, 256], {descr: '>f4'}),
    () => npy(map, [256, 256], {descr: '>f8'}),
    () =>
      fits(
        map.map((value) => value * 1e-6),
        [256, 256],
        cards,
      ),
  ]) {
    (await infer(write())).mean[0].forEach((value, i) =>
      expect(value / expected[i]).toBeCloseTo(1, 4),
    );
  }
});

test('a cut-out with a beam, noise, other pixels and another τ holds the truth', async () => {
  const [height, width, pixel] = [200, 301, 4];
  const {truth, cl} = cases[1];
  const seen = cl.map(
    (value, ell) => value * Math.exp(2 * (0.0925 - 0.054) - ((ell * 5) / 8095) ** 2),
  );
  const whole = new FlatSky(512, (512 * pixel) / 60).simulate(seen, rng);
  const patch = Array.from(
    {length: height * width},
    (_, i) => whole[512 * Math.floor(i / width) + (i % width)] + (10 / pixel) * rng.normal(),
  );
  const path = fits(patch, [height, width], {
    CDELT1: -4,
    CDELT2: 4,
    CUNIT1: "'arcmin'",
    CUNIT2: "'arcmin'",
  });
  const p = await infer(path, ...'--beam 5 --noise 10 --tau 0.054'.split(' '));
  expect(p).toMatchObject({
    methods: ['likelihood'],
    assumptions: {pixel, beam: 5, noise: 10, tau: 0.054},
  });
  expect(bayes.coverage(p, [truth], [0.999])).toEqual([1]);
  expect(p.std[0].map((value, i) => value / truth[i] < 0.06)).toEqual([true, true, true]);
  await expect(run([path, '--paper'])).rejects.toThrow('No map could be answered');
  expect(log.mock.lastCall[0]).toMatch(/Assumed: μK, pixels of 4′.*no beam.*no noise.*τ = 0.0925/);
});

const large = () => new FlatSky(512, 40).simulate(cases[0].cl, rng);
const cut = (whole) => map.map((_, i) => whole[512 * (i >> 8) + (i % 256)]);
const ramp = (i) => Math.min(1, (1 + Math.min(i, 255 - i)) / 12);
const beam = (arcminutes) =>
  Float32Array.from(sky.multipoles, (ell) => Math.exp(-(((ell * arcminutes) / 8095) ** 2) / 2));

test.each([
  ['in kelvin', () => map.map((value) => 1e-6 * value), /must be in μK/],
  ['blank', () => map.map(() => 0), /must be in μK/],
  ['smoothed by 3′', () => sky.filter(map, beam(3)), /smoothed/],
  ['smoothed by 10′', () => sky.filter(map, beam(10)), /smoothed/],
  ['noisy', () => map.map((value) => value + 5 * rng.normal()), /noisy/],
  ['cut out and noisy', () => cut(large()).map((value) => value + 5 * rng.normal()), /noisy/],
  ['NaN in one pixel', () => map.with(258, NaN), /mask: it is NaN at row 1, column 2/],
  ['unseen in one pixel', () => map.with(3, -1.6375e30), /has a mask/],
  [
    'cut and tapered',
    () => cut(large()).map((value, i) => value * ramp(i >> 8) * ramp(i % 256)),
    /tapered/,
  ],
  [
    'masked',
    () => map.map((value, i) => (Math.hypot((i >> 8) - 128, (i % 256) - 128) < 25 ? 0 : value)),
    /has a mask: it is 0 at row 104/,
  ],
  [
    'too bright for the prior',
    () =>
      sky.simulate(
        cases[0].cl.map((value) => (value * 6e-9) / cases[0].truth[2]),
        rng,
      ),
    /fits no spectrum/,
  ],
])(
  'a map that is %s gets a warning and no estimate, and leaves its neighbour alone',
  async (_, make, message) => {
    const p = await infer(npy([...make(), ...map], [2, 256, 256]));
    expect(p.warnings).toEqual([expect.stringMatching(message), null]);
    expect(warn).toHaveBeenCalledTimes(1);
    expect([p.mean[0], p.std[0], p.covariance[0]]).toEqual([null, null, null]);
    expect(p.std[1][1]).toBeLessThan(6e-3);
  },
);

test.each([
  [() => npy(map.slice(0, 64 ** 2), [64, 64]), /maps of 128 to 2048 pixels a side.* 64 × 64/],
  [() => npy(map, [256 ** 2]), /must have the shape/],
  [() => npy(map.with(258, NaN), [256, 256]), /No map could be answered/],
  [() => fits(map, [256, 256], {CDELT1: 0.05, CDELT2: 0.06}), /square pixels.* 3′ by 3.6′/],
  [() => fits(map, [256, 256], {CDELT1: 4.7, CDELT2: 4.7}), /pixel of 282′.*Pass --pixel/],
  [() => fits(map, [256, 256], {BUNIT: "'Jy/beam'"}), /BUNIT must be K, mK or uK/],
  [() => fits(map.slice(5000), [256, 256], {}), /cut short/],
  [() => npy(map, [256, 256], {descr: '<i4'}), /must hold float32 or float64/],
  [() => npy(map, [256, 256], {bytes: 4128}), /cut short: it has 1000 of/],
  [() => __filename, /cannot be read as a whole .npy file/],
  [() => root, /is not a file/],
])('a bad file is refused (%#)', async (make, message) => {
  await expect(run([make(), '--paper'])).rejects.toThrow(message);
});

test('a map that samples finer scales is answered if its header says so, and otherwise refused', async () => {
  const {truth, cl} = cases[2];
  const longer = Float64Array.from(
    {length: 4000},
    (_, ell) => cl[ell] ?? cl[2500] * (2500 / ell) ** 7,
  );
  const fine = new FlatSky(768, 30).simulate(longer, rng);
  const sampled = map.map((_, i) => fine[2 * 768 * (i >> 8) + 2 * (i % 256)]);
  await expect(infer(npy(sampled, [256, 256]))).rejects.toThrow('No map could be answered');
  expect(warn.mock.lastCall[0]).toMatch(/aliased.*FITS/);
  const p = await infer(fits(sampled, [256, 256], {CTYPE1: "'RA---ZEA'", CDELT1: 0.078125}));
  expect(bayes.coverage(p, [truth], [0.999])).toEqual([1]);
});

test('--model pixels answers cut-outs of a sky that goes on past ℓ = 2500, and says where it cannot', async () => {
  const {truth, cl} = cases[2];
  const longer = Float64Array.from(
    {length: 3300},
    (_, ell) => cl[ell] ?? cl[2500] * (2500 / ell) ** 7,
  );
  const patch = cut(new FlatSky(512, 40).simulate(longer, rng));
  const path = npy([...patch, ...patch.map((value) => 1e-6 * value)], [2, 256, 256]);
  const p = await infer(path, '--model', 'pixels');
  expect(p.methods).toEqual(['pixels', null]);
  expect(p.warnings[1]).toMatch(/must be in μK/);
  const first = {mean: [p.mean[0]], covariance: [p.covariance[0]]};
  expect(bayes.coverage(first, [truth], [0.999])).toEqual([1]);
  expect(p.std[0].map((value, i) => value / truth[i] < 0.06)).toEqual([true, true, true]);

  const other = await infer(npy(patch, [256, 256]), ...'--model pixels --tau 0.09'.split(' '));
  expect(other.methods).toEqual(['likelihood']);
});
