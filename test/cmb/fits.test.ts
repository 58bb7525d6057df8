import {run} from '../../examples/cmb/infer/command';
import {readMaps} from '../../examples/cmb/infer/maps';
import {fits, npy} from './map-files';

// What is read is the subject here. infer.slow.ts runs the estimators.
const inferParameters = jest.fn(async () => ({warnings: [null]}));
jest.mock('../../examples/cmb/infer/constraints', () => ({
  inferParameters,
  formatConstraints: () => '',
  formatAssumptions: () => '',
}));
const [, warn] = ['log', 'warn'].map((name) => jest.spyOn(console, name).mockImplementation());

const image = (cards, side = 128, planes = 1) =>
  fits(
    Float32Array.from({length: planes * side ** 2}, (_, i) => 1 + Math.floor(i / side ** 2)),
    [side, side],
    cards,
  );
const projected = (name, cards?, side = 256) =>
  image(
    {CTYPE1: `'RA---${name}'`, CTYPE2: `'DEC--${name}'`, CDELT1: -5 / 60, CDELT2: 5 / 60, ...cards},
    side,
  );

const SWAPPED = {CTYPE1: "'DEC--CAR'", CTYPE2: "'RA---CAR'"};

async function conditionsOf(path, flags = '--paper') {
  await run([path, ...flags.split(' ').filter(Boolean)]);
  return inferParameters.mock.lastCall[1];
}

test('what moves the answer is asked for, and nothing that is stated', async () => {
  const array = npy(new Float32Array(128 ** 2), [128, 128]);
  await expect(conditionsOf(array, '')).rejects.toThrow(/--pixel .*--beam .*--tau .*--paper/);
  await expect(conditionsOf(array, '--pixel 5 --tau 0.054')).rejects.toThrow(
    /Pass --beam [^-]*--paper/,
  );
  expect(await conditionsOf(array)).toEqual({pixel: 4.6875, beam: 0, noise: 0, tau: 0.0925});

  // In a header, TAU is the opacity of the air.
  const path = image({CDELT1: -0.05, CDELT2: 0.05, BMAJ: 0.025, TAU: 0.1});
  await expect(conditionsOf(path, '')).rejects.toThrow(/Pass --tau [^-]*--paper/);
  expect(await conditionsOf(path, '--tau 0.054')).toEqual({
    pixel: 3,
    beam: 1.5,
    noise: 0,
    tau: 0.054,
  });
  expect(await conditionsOf(path)).toMatchObject({pixel: 3, beam: 1.5});
  expect(warn).not.toHaveBeenCalled();
  expect(await conditionsOf(path, '--paper --beam 2')).toMatchObject({beam: 2});
  expect(warn).toHaveBeenCalledWith("Warning: --beam 2 overrides the header's 1.5′.");
});

test.each([{BMAJ: 0}, {BMAJ: 0.04, BMIN: 0.02}])('%j states no beam', async (cards) => {
  await expect(conditionsOf(image(cards), '--pixel 5 --tau 0.054')).rejects.toThrow('Pass --beam');
});

test.each([
  {CDELT1: '-8.333333D-02', CDELT2: '8.333333d-2'},
  {CDELT1: -1 / 12, CDELT2: 1 / 12, CUNIT1: "'degree'", CUNIT2: "'Degrees'", CROTA2: 30},
  {PC1_1: -0.05, PC1_2: 1 / 15, PC2_1: 1 / 15, PC2_2: 0.05},
  {CDELT1: 1, CDELT2: 1, PC001001: -1 / 12, PC002002: 1 / 12},
  {CDELT1: -1 / 12, CDELT2: 1 / 12, PC1_1: 1, CD1_1: -1, CD2_2: 1},
  {CDELT1: 5, CUNIT1: "'arcmin'", CTYPE1: "'X-OFFSET'", BUNIT: '', BMAJ: '/ unknown'},
  {CD1_1: -300, CD2_2: 300, CUNIT1: "'arcsec'", CUNIT2: "'arcsec'"},
  {...Object.fromEntries(Array.from({length: 700}, (_, i) => [`KEY${i}`, i])), CDELT1: 1 / 12},
])('pixels of 5′ are read (%#)', async (cards) => {
  expect((await conditionsOf(image(cards))).pixel).toBeCloseTo(5, 5);
});

// The mean of Astropy's separations, over the map and four directions, weighed by the taper's square.
test.each([
  ['TAN', {}, 256, 4.9274],
  ['SIN', {}, 256, 5.0253],
  ['ZEA', {}, 256, 5.0],
  ['STG', {}, 256, 4.9754],
  ['ARC', {}, 256, 4.9918],
  ['CAR', {}, 256, 4.9876],
  ['CAR', {CRPIX2: 124.5}, 128, 4.9874],
  ['CAR', {...SWAPPED, CRPIX2: 900, CRVAL2: 30}, 256, 4.9876],
  ['TAN', {CRPIX1: -20, CROTA2: 30}, 128, 4.9265],
])('%s with %j has the pixels that it has on the sky', async (name, cards, side, pixel) => {
  for (const flags of ['--paper', '--paper --pixel 5']) {
    const conditions = await conditionsOf(projected(name, cards, side), flags);
    expect(Math.abs(conditions.pixel - pixel)).toBeLessThan(1e-3);
  }
});

test.each([
  ['CAR', {CRPIX2: 128.5 + 240}, /CAR projection makes them 4.69\d′ by 5′/],
  ['CAR', {CRVAL2: -20}, /CAR projection with a CRVAL2/],
  ['CAR', {...SWAPPED, CRPIX1: 128.5 + 240}, /CAR projection makes them 5′ by 4.69\d′/],
  ['CAR', {CTYPE1: "'RA--CAR'", CRPIX2: 128.5 + 240}, /CAR projection makes them/],
  ['CAR', {CTYPE1: "'RA'", CTYPE2: "'DEC'", CRVAL2: -20}, /'RA', which names no projection/],
  ['TAN', {CDELT1: -0.2, CDELT2: 0.2}, /TAN projection makes them .* scatter/],
  ['SIN', {PV2_1: 0.3}, /SIN projection with the parameter PV2_1/],
  ['MOL', {}, /MOL projection, and only/],
  ['TAN-SIP', {}, /TAN-SIP projection, and only/],
])('%s with %j is refused by name', async (name, cards, message) => {
  await expect(conditionsOf(projected(name, cards))).rejects.toThrow(message);
});

test.each([
  ["'microK'", 1],
  ["'uK_CMB'", 1],
  ["'mK, thermodynamic'", 1e3],
  ["'Kcmb'", 1e6],
  ["'Kelvin'", 1e6],
])('BUNIT = %s is read', (BUNIT, value) => {
  expect(readMaps(image({BUNIT})).at(0)[0]).toBe(value);
});

test('BLANK pixels are a mask, whatever the scale', () => {
  const values = new Float32Array(128 ** 2).fill(4).with(1, -32768);
  const path = fits(values, [128, 128], {BITPIX: 16, BLANK: -32768, BSCALE: '2.5D-1', BZERO: 10});
  expect([...readMaps(path).at(0).slice(0, 2)]).toEqual([11, NaN]);
});

test.each([
  [{NAXIS: 3, NAXIS3: 3, CTYPE3: "'STOKES'"}, 3, [1]],
  [{NAXIS: 3, NAXIS3: 3, CTYPE3: "'STOKES'", CRVAL3: 3, CRPIX3: 1, CDELT3: -1}, 3, [3]],
  [{NAXIS: 4, NAXIS3: 3, NAXIS4: 2, CTYPE3: "'STOKES'"}, 6, [1, 4]],
  [{NAXIS: 4, NAXIS3: 2, NAXIS4: 3, CTYPE4: "'STOKES'"}, 6, [1, 2]],
  [{NAXIS: 3, NAXIS3: 2}, 2, [1, 2]],
])('only I is temperature in %j', (cards, planes, kept) => {
  const maps = readMaps(image(cards, 128, planes));
  expect(Array.from({length: maps.count}, (_, i) => maps.at(i)[0])).toEqual(kept);
});

test('a file of Q and U is refused', () => {
  const cards = {NAXIS: 3, NAXIS3: 2, CTYPE3: "'STOKES'", CRVAL3: 2};
  expect(() => readMaps(image(cards, 128, 2))).toThrow('lacks I');
});
