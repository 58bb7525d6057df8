import {maxIndex, minIndex, sum} from 'd3-array';
import type {Reporter} from '../../core/progress';
import {bulkEss, rHat, tailEss} from './diagnostics';

/** How one chain fared after warm-up. */
export interface ChainReport {
  /** In units of the adapted scales, so about 1 for a round Gaussian. */
  stepSize: number;
  acceptanceRate: number;
  divergences: number;
  /** Trajectories that `maxDepth` cut short. */
  maxDepthHits: number;
  /** Whether some parameter changed in fewer than 5% of the transitions. */
  stuck: boolean;
}

/** Draws after warm-up, with their diagnostics. Plain data. */
export interface Chains {
  /** [chains][samples][D] */
  samples: number[][][];
  /** [chains][samples], as the target gave it. */
  logDensity: number[][];
  /** [D], rank-normalised split R̂. Infinity if the draws are too few or never change. */
  rHat: number[];
  /** [D], the bulk effective sample size of all chains together. */
  ess: number[];
  /** [D], the effective sample size of the 5% and 95% quantiles. */
  tailEss: number[];
  /** Transitions that diverged or met a density that is not finite, over all chains. */
  divergences: number;
  chains: ChainReport[];
  /** Warm-up included. */
  gradientEvaluations: number;
  /** What looks wrong and what to try. Empty after a healthy run. */
  warnings: string[];
}

export interface ChainRun {
  samples: number[][];
  logDensity: number[];
  report: ChainReport;
}

const MAX_R_HAT = 1.05;
const MIN_ESS = 100;

function warningsFor(result: Omit<Chains, 'warnings'>): string[] {
  const warnings = [];
  const stuck = result.chains.flatMap((chain, i) => (chain.stuck ? [i] : []));
  if (stuck.length > 0) {
    warnings.push(
      `${stuck.length} of ${result.chains.length} chains are stuck (${stuck.join(', ')}). ` +
        'Check the gradient, and that the density is finite and smooth around initial.',
    );
  }
  if (result.divergences > 0) {
    warnings.push(
      `${result.divergences} transitions diverged, so the samples may be biased. Give bounds ` +
        'for parameters with a limited range, raise targetAcceptance, or reparameterise.',
    );
  }
  const worst = maxIndex(result.rHat);
  if (result.rHat[worst] > MAX_R_HAT) {
    warnings.push(
      `R-hat is ${result.rHat[worst].toFixed(2)} for parameter ${worst}: the chains have not ` +
        'mixed. Raise warmup and samples, or look for separate modes.',
    );
  }
  const sizes = result.ess.map((bulk, i) => Math.min(bulk, result.tailEss[i]));
  const scarcest = minIndex(sizes);
  if (sizes[scarcest] < MIN_ESS) {
    warnings.push(
      `The effective sample size is only ${Math.floor(sizes[scarcest])} for parameter ` +
        `${scarcest}. Raise samples.`,
    );
  }
  const hits = sum(result.chains, (chain) => chain.maxDepthHits);
  if (hits > 0) {
    warnings.push(
      `${hits} trajectories were cut short by maxDepth, which slows mixing. ` +
        "Check the gradient, try massMatrix: 'dense', or raise maxDepth.",
    );
  }
  return warnings;
}

export async function summarize(
  runs: ChainRun[],
  gradientEvaluations: number,
  reporter: Reporter,
): Promise<Chains> {
  const samples = runs.map((run) => run.samples);
  const result: Omit<Chains, 'warnings'> = {
    samples,
    logDensity: runs.map((run) => run.logDensity),
    rHat: [],
    ess: [],
    tailEss: [],
    divergences: sum(runs, (run) => run.report.divergences),
    chains: runs.map((run) => run.report),
    gradientEvaluations,
  };
  for (const i of samples[0][0].keys()) {
    const draws = samples.map((chain) => chain.map((theta) => theta[i]));
    result.rHat.push(rHat(draws));
    result.ess.push(bulkEss(draws));
    result.tailEss.push(tailEss(draws));
    await reporter.report({stage: 'diagnosing', done: i + 1, total: samples[0][0].length});
  }
  return {...result, warnings: warningsFor(result)};
}
