import {checkFinite, checkPositive, refuse} from '../core/options';
import {LOG_TWO_PI} from '../core/math/special';
import {Rng} from '../core/random/rng';

/** The seeded random numbers that priors and simulators are given. */
export interface Random {
  /** Uniform on the open interval (0, 1). */
  uniform(): number;
  /** Standard normal. */
  normal(): number;
}

/** A distribution over D continuous parameters. Any object of this form will do. */
export interface Prior {
  sample(rng: Random): number[];
  /** −Infinity outside the support. */
  logProb(theta: number[]): number;
  /** `[low, high]` for each parameter, with `null` for an open end. Posteriors stay inside. */
  bounds?: readonly (readonly [low: number | null, high: number | null] | null)[];
}

/** One parameter's distribution: `a` and `b` are the bounds, or the mean and the std. */
export interface Marginal {
  kind: keyof typeof FAMILIES;
  a: number;
  b: number;
}

const inside = (value: number, {a, b}: Marginal) => value >= a && value <= b;
const logRange = ({a, b}: Marginal) => Math.log(b) - Math.log(a);

interface Family {
  sample(rng: Random, marginal: Marginal): number;
  logProb(value: number, marginal: Marginal): number;
}

const FAMILIES: Record<'uniform' | 'logUniform' | 'normal', Family> = {
  uniform: {
    sample: (rng, {a, b}) => Math.min(b, a + (b - a) * rng.uniform()),
    logProb: (value, m) => (inside(value, m) ? -Math.log(m.b - m.a) : -Infinity),
  },
  logUniform: {
    sample: (rng, m) => Math.min(m.b, m.a * Math.exp(logRange(m) * rng.uniform())),
    logProb: (value, m) => (inside(value, m) ? -Math.log(value * logRange(m)) : -Infinity),
  },
  normal: {
    sample: (rng, {a, b}) => a + b * rng.normal(),
    logProb: (value, {a, b}) => -0.5 * (((value - a) / b) ** 2 + LOG_TWO_PI) - Math.log(b),
  },
};

function checkLength(theta: number[], dimensions: number): void {
  if (theta?.length !== dimensions) {
    refuse('prior.logProb', 'theta', `an array of ${dimensions} numbers`, theta);
  }
}

/** A product of the library's own distributions: the kind of prior that can be saved. */
export class MarginalsPrior implements Prior {
  readonly bounds: Prior['bounds'];

  constructor(readonly marginals: readonly Marginal[]) {
    this.bounds = marginals.map(({kind, a, b}) => (kind === 'normal' ? [null, null] : [a, b]));
  }

  sample(rng: Random): number[] {
    return this.marginals.map((marginal) => FAMILIES[marginal.kind].sample(rng, marginal));
  }

  logProb(theta: number[]): number {
    checkLength(theta, this.marginals.length);
    return this.marginals.reduce((sum, m, i) => sum + FAMILIES[m.kind].logProb(theta[i], m), 0);
  }
}

type Numbers = number | ArrayLike<number>;

/** Pairs two lists up. A single number stands for a list of any length. */
export function fromMarginals(
  where: string,
  kind: Marginal['kind'],
  a: Numbers,
  b: Numbers,
): Prior {
  const names = kind === 'normal' ? ['mean', 'std'] : ['low', 'high'];
  const lengths = [a, b].map((list, i) => {
    if (typeof list === 'number') return undefined;
    if (typeof list === 'object' && list?.length > 0) return list.length;
    return refuse(where, names[i], 'a number or a non-empty array of numbers', list);
  });
  const length = lengths[0] ?? lengths[1] ?? 1;
  if ((lengths[1] ?? length) !== length) refuse(where, names[1], `${length} numbers long`, b);
  const marginals = Array.from({length}, (_, i) => {
    const [first, second] = [a, b].map((list, j) => {
      const positive = j === 0 ? kind === 'logUniform' : kind === 'normal';
      const value = typeof list === 'number' ? list : list[i];
      return (positive ? checkPositive : checkFinite)(where, `${names[j]}[${i}]`, value);
    });
    if (kind !== 'normal' && !(second > first)) {
      refuse(where, `high[${i}]`, `above low[${i}], which is ${first}`, second);
    }
    return {kind, a: first, b: second};
  });
  return new MarginalsPrior(marginals);
}

/** Independent uniform distributions, parameter i on [low[i], high[i]]. */
export function boxUniform(low: Numbers, high: Numbers): Prior {
  return fromMarginals('boxUniform', 'uniform', low, high);
}

/** Independent distributions that are uniform in ln θ, between positive bounds on θ itself. */
export function logUniform(low: Numbers, high: Numbers): Prior {
  return fromMarginals('logUniform', 'logUniform', low, high);
}

/** Independent normal distributions. `std` is the standard deviation, not the variance. */
export function normal(mean: Numbers, std: Numbers): Prior {
  return fromMarginals('normal', 'normal', mean, std);
}

/** The product of several priors. Its parameters are theirs, one after another. */
export function independent(priors: readonly Prior[]): Prior {
  if (!Array.isArray(priors) || priors.length === 0) {
    refuse('independent', 'priors', 'a non-empty array of priors', priors);
  }
  if (priors.every((prior) => prior instanceof MarginalsPrior)) {
    return new MarginalsPrior(priors.flatMap((prior) => prior.marginals));
  }
  const parts: readonly Prior[] = priors;
  const sizes = parts.map((prior, i) => checkPrior('independent', prior, `priors[${i}]`));
  const starts = sizes.map((_, i) => sizes.slice(0, i).reduce((sum, size) => sum + size, 0));
  const bounds = parts.flatMap((prior, i) => prior.bounds ?? new Array(sizes[i]).fill(null));
  return {
    bounds,
    sample: (rng) => parts.flatMap((prior) => Array.from(prior.sample(rng))),
    logProb(theta) {
      checkLength(theta, bounds.length);
      const own = (i: number) => theta.slice(starts[i], starts[i] + sizes[i]);
      return parts.reduce((sum, prior, i) => sum + prior.logProb(own(i)), 0);
    },
  };
}

/** Returns the number of parameters, which it finds from one draw. */
export function checkPrior(where: string, prior: Prior, name = 'prior'): number {
  if (typeof prior?.sample !== 'function' || typeof prior.logProb !== 'function') {
    refuse(where, name, 'a Prior, such as boxUniform(low, high), with sample and logProb', prior);
  }
  const theta = prior.sample(new Rng(0));
  if (!(theta?.length > 0) || !Array.from(theta).every(Number.isFinite)) {
    refuse(where, `a draw from ${name}`, 'an array of finite numbers', theta);
  }
  checkFinite(where, `${name}.logProb of its own draw`, prior.logProb(theta));
  return theta.length;
}
