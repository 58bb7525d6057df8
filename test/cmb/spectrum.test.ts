import {statSync} from 'node:fs';
import {
  cosmologyAt,
  physicalPrediction,
  PRIOR,
  PRIOR_CENTRE,
} from '../../examples/cmb/sky/cosmology';
import emulator from '../../examples/cmb/sky/emulator.json';
import {temperatureSpectrum} from '../../examples/cmb/sky/spectrum';
import {expectClose} from '../support/close';
// Direct CAMB runs at the box's 8 corners and 8 random points, written by build_emulator.py.
import camb from './camb-spectra.json';

describe('the emulator', () => {
  test.each(camb.spectra)('is within 0.5% of CAMB at every ℓ for $cosmology', ({cosmology, cl}) => {
    const emulated = temperatureSpectrum(cosmology);
    expect(cl).toHaveLength(2499);
    expectClose(emulated, [0, 0, ...cl], {absolute: 0, relative: 0.005});
  });

  test('spans the prior, in under 2 MB', () => {
    const box = (axes) => axes.map(({name, low, high}) => [name, low, high]);
    expect(box(emulator.axes)).toEqual(box(PRIOR));
    expect(statSync(require.resolve('../../examples/cmb/sky/emulator.json')).size).toBeLessThan(
      2e6,
    );
  });

  test.each([
    [{omegaB: 0.0189}, /ω_b must be in .*\[0.019, 0.031\], got 0.0189/],
    [{omegaCdm: 0.23}, /ω_cdm .* got 0.23/],
    [{aS: 2.2}, /A_s .* got 2.2/],
    [{aS: NaN}, /A_s .* got NaN/],
  ])('refuses %p', (change, message) => {
    expect(() => temperatureSpectrum({...PRIOR_CENTRE, ...change})).toThrow(message);
  });
});

describe('physical units', () => {
  test("±1 are the prior's ends", () => {
    expect(cosmologyAt([-1, -1, -1])).toEqual({omegaB: 0.019, omegaCdm: 0.06, aS: 1.01e-9});
    expect(cosmologyAt([1, 1, 1])).toEqual({omegaB: 0.031, omegaCdm: 0.22, aS: 4.01e-9});
  });

  test("errors scale by the prior's half-widths", () => {
    const filled = (value) => [PRIOR.map(() => PRIOR.map(() => value))];
    const p = physicalPrediction({
      mean: [[0, 0.5, -1]],
      std: [[5, 5, 5]],
      aleatoricStd: [[4, 4, 4]],
      epistemicStd: [[3, 3, 3]],
      covariance: filled(25),
      aleatoricCovariance: filled(16),
      epistemicCovariance: filled(9),
    });
    const exactly = {absolute: 0, relative: 1e-12};
    expectClose(p.mean, [0.025, 0.18, 1.01e-9], exactly);
    expectClose(p.std, [0.03, 0.4, 7.5e-9], exactly);
    expectClose([p.aleatoricStd[0][1], p.epistemicStd[0][1]], [0.32, 0.24], exactly);
    expectClose(p.covariance[0][1], [0.012, 0.16, 3e-9], exactly);
    expectClose(p.aleatoricCovariance[0][0][1], 16 * 0.006 * 0.08, exactly);
    expectClose(p.epistemicCovariance[0][0][1], 9 * 0.006 * 0.08, exactly);
  });
});
