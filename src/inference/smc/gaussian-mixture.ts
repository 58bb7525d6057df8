import {
  cholesky,
  dot,
  logDeterminant,
  solveLower,
  squaredDistance,
  type Rows,
} from '../../core/math/linalg';
import {logSumExp} from '../../core/math/special';
import {sampleMoments} from '../../core/math/statistics';
import type {Rng} from '../../core/random/rng';

interface Component {
  weight: number;
  mean: number[];
  factor: number[][];
  /** ln weight − ½ ln |Σ|. */
  logScale: number;
}

const MAX_COMPONENTS = 12;
const EM_ITERATIONS = 4;
/** Clusters are cut off where they meet, so their Gaussians are widened. */
const WIDENING = 0.6;
/** The weight of one broad component, which keeps the tails from being too light. */
const BROAD_WEIGHT = 0.05;

function fitComponent(points: Rows, weight: number, widening: number): Component[] {
  if (points.length < 2 || points.length <= points[0].length) return [];
  const {mean, covariance} = sampleMoments(points);
  const factor = cholesky(covariance.map((row) => row.map((value) => value * widening)));
  if (!factor) return [];
  return [{weight, mean, factor, logScale: Math.log(weight) - logDeterminant(factor) / 2}];
}

function logDensity({mean, factor, logScale}: Component, point: readonly number[]): number {
  const deviation = mean.map((value, j) => point[j] - value);
  return logScale - squaredDistance(factor, deviation) / 2;
}

/** An index, with a probability in proportion to its weight. */
function categorical(weights: number[], rng: Rng): number {
  let left = rng.uniform() * weights.reduce((total, weight) => total + weight, 0);
  return Math.max(
    0,
    weights.findIndex((weight) => (left -= weight) <= 0),
  );
}

/** Groups each point with the component under which it is likeliest. */
function cluster(points: Rows, components: Component[]): Rows[] {
  const groups = components.map((): Rows[number][] => []);
  for (const point of points) {
    const scores = components.map((component) => logDensity(component, point));
    groups[Math.max(0, scores.indexOf(Math.max(...scores)))].push(point);
  }
  return groups;
}

/** Copies of `broad` at points far from each other (k-means++), so that a small mode gets its own. */
function initialComponents(points: Rows, broad: Component, count: number, rng: Rng): Component[] {
  const white = points.map((point) => solveLower(broad.factor, point));
  let gaps = white.map(() => 1);
  return Array.from({length: count}, (_, k) => {
    const chosen = categorical(gaps, rng);
    gaps = white.map((point, i) => {
      const gap = point.reduce((total, value, j) => total + (value - white[chosen][j]) ** 2, 0);
      return k === 0 ? gap : Math.min(gap, gaps[i]);
    });
    return {...broad, mean: [...points[chosen]]};
  });
}

/** A rough mixture of Gaussians through a cloud of points, to propose moves from. */
export class GaussianMixture {
  private constructor(private readonly components: Component[]) {}

  /** It is undefined when the points are too few or too alike to have a covariance. */
  static fit(points: Rows, rng: Rng): GaussianMixture | undefined {
    const dimensions = points[0].length;
    const [broad] = fitComponent(points, BROAD_WEIGHT, 2);
    if (!broad) return undefined;
    const count = Math.min(MAX_COMPONENTS, Math.ceil(points.length / (30 + 2 * dimensions ** 2)));
    let components = initialComponents(points, broad, count, rng);
    for (let round = 0; round < EM_ITERATIONS && components.length > 0; round++) {
      components = cluster(points, components).flatMap((group) =>
        fitComponent(group, group.length / points.length, 1 + WIDENING / dimensions),
      );
    }
    return new GaussianMixture([...components, broad]);
  }

  sample(rng: Rng): number[] {
    const {components} = this;
    const weights = components.map(({weight}) => weight);
    const {mean, factor} = components[categorical(weights, rng)];
    const noise = mean.map(() => rng.normal());
    return mean.map((value, j) => value + dot(noise, factor[j]));
  }

  /** Up to a constant. */
  logProb(point: readonly number[]): number {
    return logSumExp(this.components.map((component) => logDensity(component, point)));
  }
}
