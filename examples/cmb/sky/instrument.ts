/** What a map's spectrum depends on, beside the three free parameters. */
export interface Conditions {
  /** The side of a pixel, in arcminutes. */
  pixel: number;
  /** A Gaussian beam's full width at half maximum, in arcminutes. */
  beam: number;
  /** White noise, in μK·arcmin. */
  noise: number;
  /** The optical depth to reionization. */
  tau: number;
}

/** The paper's maps: pixels, and degrees, along a side. */
export const [SIZE, FIELD] = [256, 20];

export const PAPER_CONDITIONS: Conditions = {
  pixel: (60 * FIELD) / SIZE,
  beam: 0,
  noise: 0,
  tau: 0.0925,
};

const ARCMINUTE = Math.PI / 10800;

/** The factor on the emulator's C_ℓ. Reionization damps all but the lowest multipoles by e^(−2τ). */
export function transfer({beam, tau}: Conditions, ell: number): number {
  const sigma = (beam * ARCMINUTE) / Math.sqrt(8 * Math.LN2);
  return Math.exp(-ell * (ell + 1) * sigma ** 2 - 2 * (tau - PAPER_CONDITIONS.tau));
}

/** N_ℓ in μK². */
export const noisePower = ({noise}: Conditions): number => (noise * ARCMINUTE) ** 2;
