import {PRIOR_CENTRE} from './cosmology';
import type {FlatSky} from './flat-sky';
import {temperatureSpectrum} from './spectrum';

export const PREPROCESSINGS = ['whiten', 'scale'] as const;
export type Preprocessing = (typeof PREPROCESSINGS)[number];

/**
 * The gains that turn a map in μK into a network's input, of unit variance at the prior's centre.
 * 'whiten' gives every mode the same power there; 'scale' is one factor, as in the paper. Neither
 * depends on the map, since its amplitude is a target.
 */
export function inputGains(sky: FlatSky, preprocessing: Preprocessing): Float32Array {
  const std = sky.modeStd(temperatureSpectrum(PRIOR_CENTRE));
  const live = std.filter((value) => value > 0);
  if (live.length === 0) {
    throw new Error(`A field of ${sky.field}° holds no multipole from 2 to 2500. Widen it.`);
  }
  if (preprocessing === 'whiten') {
    return std.map((value) => (value > 0 ? 1 / (value * Math.sqrt(live.length)) : 0));
  }
  const pixelVariance = live.reduce((sum, value) => sum + value * value, 0);
  return std.fill(1 / Math.sqrt(pixelVariance));
}
