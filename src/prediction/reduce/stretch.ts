import {checkPositive} from '../../core/options';
import {checkStored, METHODS} from '../../core/stored-calibration';
import type {Member} from '../read/members';

/** What is read of `fitCalibration`'s result for a prediction of moments. */
export interface ScaleCalibration {
  version: number;
  method: string;
  scale: number;
}

/** The factor on variances. */
export function readScale(where: string, calibration: ScaleCalibration): number {
  checkStored(where, calibration, 'fitCalibration on moments', METHODS);
  return checkPositive(where, 'calibration.scale', calibration.scale);
}

/** The factor on standard deviations, for a call whose `calibration` is optional. */
export function readStretch(where: string, calibration?: ScaleCalibration): number {
  if (calibration?.method === 'groups') {
    throw new Error(
      `${where}: a calibration with groups needs them. Use applyCalibration with {groups}.`,
    );
  }
  return calibration === undefined ? 1 : Math.sqrt(readScale(where, calibration));
}

/**
 * Moves a value `factor` times as far from the predictive mean. Counts stay counts, and where the
 * targets must be positive it is their logarithms that move.
 */
export function stretcher(
  members: Member[],
  factor: number,
): (value: number, mean: number) => number {
  const linear = (value: number, mean: number) => mean + factor * (value - mean);
  const isNeverNegative = members.every(({head}) => head?.checkTarget?.(-1));
  if (members.every(({head}) => head?.discrete)) {
    const least = isNeverNegative ? 0 : -Infinity;
    return (value, mean) => Math.max(least, Math.round(linear(value, mean)));
  }
  return isNeverNegative ? (value, mean) => mean * (value / mean) ** factor : linear;
}
