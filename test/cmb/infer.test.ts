import fs from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import * as bayes from 'tfjs-bayes';
import {run} from '../../examples/cmb/commands/infer';
import {FlatSky} from '../../examples/cmb/sky/flat-sky';
import camb from './camb-spectra.json';

const root = fs.mkdtempSync(join(tmpdir(), 'cmb infer '));
afterAll(() => fs.rmSync(root, {recursive: true}));
const [log, warn] = ['log', 'warn'].map((name) =>
  jest.spyOn(console, name).mockImplementation(() => {}),
);

/** Writes NumPy's format 1.0. */
function npy(values, shape, {descr = '<f4', fortran = 'False', bytes = Infinity} = {}) {
  const header = `{'descr': '${descr}', 'fortran_order': ${fortran}, 'shape': (${shape.join(', ')},), }`;
  const data = (descr === '<f8' ? Float64Array : Float32Array).from(values);
  const parts = [
    Buffer.from(`\x93NUMPY\x01\x00\x76\x00${header.padEnd(117)}\n`, 'latin1'),
    Buffer.from(data.buffer),
  ];
  const path = join(root, 'maps.npy');
  fs.writeFileSync(path, Buffer.concat(parts).subarray(0, bytes));
  return path;
}

async function infer(path) {
  warn.mockClear();
  await run([path, '--json']);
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
  ['cut from a larger sky', () => cut(large()), /not periodic/],
  [
    'cut and tapered',
    () => cut(large()).map((value, i) => value * ramp(i >> 8) * ramp(i % 256)),
    /tapered/,
  ],
  [
    'masked',
    () => map.map((value, i) => (Math.hypot((i >> 8) - 128, (i % 256) - 128) < 25 ? 0 : value)),
    /masked/,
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
  'a map that is %s gets a warning and the prior, and leaves its neighbour alone',
  async (_, make, message) => {
    const p = await infer(npy([...make(), ...map], [2, 256, 256]));
    expect(p.warnings).toEqual([expect.stringMatching(message), null]);
    expect(warn).toHaveBeenCalledTimes(1);
    expect(p.std[0][1]).toBeCloseTo(0.16 / Math.sqrt(12), 10);
    expect(p.std[1][1]).toBeLessThan(6e-3);
  },
);

test.each([
  [() => npy(map.slice(0, 128 ** 2), [128, 128]), /must have the shape .* got \[128, 128\]/],
  [() => npy(map.with(258, NaN), [256, 256]), /map 0 has NaN at row 1, column 2/],
  [() => npy(map, [256, 256], {descr: '<i4'}), /must hold float32 or float64/],
  [() => npy(map, [256, 256], {descr: '>f4'}), /astype/],
  [() => npy(map, [256, 256], {bytes: 4128}), /cut short: it has 1000 of/],
  [() => __filename, /cannot be read as a whole .npy file/],
  [() => root, /is not a file/],
])('a bad file is refused (%#)', async (make, message) => {
  await expect(run([make()])).rejects.toThrow(message);
});
