import {deviation, groups, mean, sum} from 'd3-array';
import {Rng} from 'tfjs-bayes';
import {PRIOR_CENTRE} from '../sky/cosmology';
import {FlatSky} from '../sky/flat-sky';
import {Rings} from '../sky/rings';
import {temperatureSpectrum} from '../sky/spectrum';
import type {Preset} from './presets';

const FIELDS = [5, 10, 20];
const BIN_WIDTH = 50;

/** ℓ(ℓ+1)C_ℓ/2π. */
export const bandPower = (ell: number, cl: number) => (ell * (ell + 1) * cl) / (2 * Math.PI);

/** Fig. 2: the spectrum measured on maps of each size and field, and its scatter between maps. */
export function measureSpectra({maps, sizes}: Required<Preset>['spectra'], seed: number) {
  const cl = temperatureSpectrum(PRIOR_CENTRE);
  return sizes.flatMap((size) =>
    FIELDS.map((field) => {
      const sky = new FlatSky(size, field);
      const rings = new Rings(sky);
      const {multipoles, counts} = rings;
      const rng = new Rng(seed, 'spectra', size, field);
      const bins = groups(multipoles.keys(), (ring) => Math.ceil(multipoles[ring] / BIN_WIDTH));
      const average = (value: (ring: number) => number) =>
        bins.map(([, bin]) => sum(bin, (i) => counts[i] * value(i)) / sum(bin, (i) => counts[i]));
      const measured = Array.from({length: maps}, () => {
        const power = rings.measure(sky.modes(sky.simulate(cl, rng)));
        return average((ring) => bandPower(multipoles[ring], power[ring]));
      });
      const across = (summary: typeof mean<number[]>) =>
        bins.map((_, bin) => summary(measured, (row) => row[bin])!);
      const ell = average((ring) => multipoles[ring]);
      return {size, field, ell, power: across(mean), scatter: across(deviation)};
    }),
  );
}
