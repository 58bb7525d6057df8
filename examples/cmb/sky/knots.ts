// The ratio of two spectra is smooth in ℓ, so a likelihood needs the emulator only at every tenth.
import {Emulator, L_MAX, L_MIN} from './spectrum';

const SPACING = 10;

export const KNOTS = Array.from({length: L_MAX / SPACING + 1}, (_, i) =>
  Math.max(L_MIN, i * SPACING),
);
export const emulator = new Emulator(KNOTS);

/** The knot below `ell`, and how far `ell` lies towards the next, from 0 to 1. */
export function placeAmongKnots(ell: number): [knot: number, share: number] {
  const below = Math.min(Math.floor(ell / SPACING), KNOTS.length - 2);
  return [below, (ell - KNOTS[below]) / (KNOTS[below + 1] - KNOTS[below])];
}
