import {quantile as quantileOf, variance} from 'd3-array';
import FFT from 'fft.js';
import {normalQuantile} from '../../core/math/special';
import {average, sorted} from '../../core/math/statistics';

// After Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), "Rank-normalization, folding, and
// localization: an improved R̂ for assessing convergence of MCMC".

/** One parameter's draws, `[chains][samples]`. */
type Draws = readonly (readonly number[])[];

/** Each half of a chain needs two draws to have a variance. */
const MIN_DRAWS = 4;

function split(chains: Draws): Draws {
  const half = Math.floor(chains[0].length / 2);
  return chains.flatMap((chain) => [chain.slice(0, half), chain.slice(-half)]);
}

function quantile(chains: Draws, p: number): number {
  return quantileOf(chains.flat(), p) as number;
}

/** Replaces each draw by the normal score of its rank among all draws; ties share their mean rank. */
function rankNormalize(chains: Draws): Draws {
  const ascending = sorted(chains.flat());
  const scores = new Map<number, number>();
  for (let first = 0, last = 0; first < ascending.length; first = ++last) {
    while (ascending[last + 1] === ascending[first]) last++;
    const rank = (first + last) / 2 + 1;
    scores.set(ascending[first], normalQuantile((rank - 3 / 8) / (ascending.length + 1 / 4)));
  }
  return chains.map((chain) => chain.map((value) => scores.get(value) as number));
}

/** The mean variance within chains, and the estimate of the target's variance from all of them. */
function variances(chains: Draws): {within: number; total: number} {
  const within = average(chains.map((chain) => variance(chain) ?? 0));
  const between = variance(chains.map(average)) ?? 0;
  return {within, total: within * (1 - 1 / chains[0].length) + between};
}

/** The autocovariance at each lag, averaged over chains. */
function autocovariance(chains: Draws): number[] {
  const {length} = chains[0];
  const fft = new FFT(2 ** Math.ceil(Math.log2(2 * length)));
  const [spectrum, power] = [fft.createComplexArray(), fft.createComplexArray()];
  const padded = new Float64Array(fft.size);
  for (const chain of chains) {
    const mean = average(chain);
    chain.forEach((value, i) => (padded[i] = value - mean));
    fft.realTransform(spectrum, padded);
    for (let k = 0; k <= fft.size; k += 2) power[k] += spectrum[k] ** 2 + spectrum[k + 1] ** 2;
  }
  fft.completeSpectrum(power);
  fft.inverseTransform(spectrum, power);
  return chains[0].map((_, lag) => spectrum[2 * lag] / length / chains.length);
}

/** The effective sample size of the mean, by Geyer's initial monotone sequence. */
function effectiveSize(chains: Draws): number {
  const {within, total} = variances(chains);
  if (within === 0) return 0;
  const rho = autocovariance(chains).map((c, lag) => (lag === 0 ? 1 : 1 - (within - c) / total));
  let time = -1;
  let lag = 0;
  for (let pair = Infinity; lag + 4 < rho.length && rho[lag] + rho[lag + 1] > 0; lag += 2) {
    pair = Math.min(pair, rho[lag] + rho[lag + 1]);
    time += 2 * pair;
  }
  time += Math.max(rho[lag], 0);
  const count = chains.length * chains[0].length;
  return count / Math.max(time, 1 / Math.log10(count));
}

/** Rank-normalised split R̂, of location or of scale, whichever is worse. ∞ if nothing moved. */
export function rHat(chains: Draws): number {
  if (chains[0].length < MIN_DRAWS) return Infinity;
  const halves = split(chains);
  const median = quantile(halves, 0.5);
  const folded = halves.map((half) => half.map((value) => Math.abs(value - median)));
  const [location, scale] = [halves, folded].map((draws) => variances(rankNormalize(draws)));
  if (location.within === 0) return Infinity;
  const ofScale = scale.total === 0 ? 0 : scale.total / scale.within;
  return Math.sqrt(Math.max(location.total / location.within, ofScale));
}

/** How many independent draws would locate the centre as well. 0 if nothing moved. */
export function bulkEss(chains: Draws): number {
  return chains[0].length < MIN_DRAWS ? 0 : effectiveSize(rankNormalize(split(chains)));
}

/** The same for the 5% and 95% quantiles, whichever is worse. */
export function tailEss(chains: Draws): number {
  if (chains[0].length < MIN_DRAWS) return 0;
  const sizes = [0.05, 0.95].map((p) => {
    const edge = quantile(chains, p);
    return effectiveSize(split(chains).map((half) => half.map((value) => Number(value <= edge))));
  });
  return Math.min(...sizes);
}
