import type {Prediction} from 'tfjs-bayes';

/** The three free parameters of the paper's ΛCDM model. */
export interface Cosmology {
  /** Baryon density Ω_b h². */
  omegaB: number;
  /** Cold dark matter density Ω_cdm h². */
  omegaCdm: number;
  /** Amplitude of the primordial spectrum at 0.05/Mpc. */
  aS: number;
}

/** The uniform prior, in the order of the networks' outputs. */
export const PRIOR = [
  {name: 'omegaB', symbol: 'ω_b', low: 0.019, high: 0.031},
  {name: 'omegaCdm', symbol: 'ω_cdm', low: 0.06, high: 0.22},
  {name: 'aS', symbol: 'A_s', low: 1.01e-9, high: 4.01e-9},
] as const;

/** For figures. */
export const LABELS = ['ω_{b}', 'ω_{cdm}', 'A_{s}'];

const HUBBLE = 0.67556;

/** Ω_Λ in a flat universe, from the parameters in physical units. */
export const darkEnergy = ([omegaB, omegaCdm]: number[]) => 1 - (omegaB + omegaCdm) / HUBBLE ** 2;

export const HALF_WIDTHS = PRIOR.map(({low, high}) => (high - low) / 2);

export const SCALED_BOUNDS = PRIOR.map((): [number, number] => [-1, 1]);

/** The networks' targets span [−1, 1]³. This gives the same point in physical units. */
export function physicalValues(target: readonly number[]): number[] {
  // Weighting the two ends lands on them exactly, so the box's faces pass the emulator's check.
  return PRIOR.map(({low, high}, i) => (low * (1 - target[i]) + high * (1 + target[i])) / 2);
}

export const scaledValues = (physical: readonly number[]) =>
  PRIOR.map(({low}, i) => (physical[i] - low) / HALF_WIDTHS[i] - 1);

export function cosmologyAt(target: readonly number[]): Cosmology {
  const [omegaB, omegaCdm, aS] = physicalValues(target);
  return {omegaB, omegaCdm, aS};
}

export const PRIOR_CENTRE = cosmologyAt([0, 0, 0]);

export const widen = (row: number[]) => row.map((value, i) => value * HALF_WIDTHS[i]);
const widenMatrix = (matrix: number[][]) =>
  matrix.map((row, i) => widen(row).map((value) => value * HALF_WIDTHS[i]));

export const physicalGaussian = ({mean, covariance}: {mean: number[]; covariance: number[][]}) => ({
  mean: physicalValues(mean),
  covariance: widenMatrix(covariance),
});

/** A prediction of the targets, in physical units. */
export function physicalPrediction(prediction: Prediction): Prediction {
  return {
    mean: prediction.mean.map(physicalValues),
    std: prediction.std.map(widen),
    aleatoricStd: prediction.aleatoricStd.map(widen),
    epistemicStd: prediction.epistemicStd.map(widen),
    covariance: prediction.covariance.map(widenMatrix),
    aleatoricCovariance: prediction.aleatoricCovariance.map(widenMatrix),
    epistemicCovariance: prediction.epistemicCovariance.map(widenMatrix),
  };
}
