import {blur2} from 'd3-array';
import {clamp} from '../range';

/** Weighted samples on a grid, row-major. One row makes it one-dimensional. */
interface Histogram {
  width: number;
  height: number;
  counts: Float64Array;
  /** The share of each cell that lies within the bounds. */
  support: Float64Array;
  /** The effective number of samples. */
  size: number;
}

type Bandwidth = [x: number, y: number];
type Smoother = (values: Float64Array) => Float64Array;

const NEGLIGIBLE = 1e-9;
const ROUNDS = 8;

/** Shares each sample's weight among the supported nodes around it. `x` and `y` are in cells. */
export function bin(
  {width, height, support}: Pick<Histogram, 'width' | 'height' | 'support'>,
  x: (n: number) => number,
  y: (n: number) => number,
  weights: readonly number[],
): Float64Array {
  const counts = new Float64Array(width * height);
  weights.forEach((weight, n) => {
    const [u, v] = [x(n), y(n)];
    if (!(u >= 0 && u < width - 1 && v >= 0 && v <= height - 1)) return;
    const [right, up] = [u % 1, v % 1];
    const at = Math.floor(v) * width + Math.floor(u);
    counts[at] += weight * (1 - right) * (1 - up);
    counts[at + 1] += weight * right * (1 - up);
    if (up === 0) return;
    counts[at + width] += weight * (1 - right) * up;
    counts[at + width + 1] += weight * right * up;
  });
  return counts.map((count, k) => (support[k] > 0 ? count : 0));
}

/** How much of what `bin` gives a node can come from within a bound this many cells away. */
export function shareInside(cells: number): number {
  const t = clamp(cells, [-1, 1]);
  return 0.5 + t - (t * Math.abs(t)) / 2;
}

/** A smoother that makes up for the part of its kernel that falls outside the bounds. */
function smoother({width, height, support}: Histogram, bandwidth: Bandwidth): Smoother {
  // d3 makes three passes of a box of radius r: nearly a Gaussian of variance r(r + 1).
  const [rx, ry] = bandwidth.map((h) => Math.sqrt(h * h + 0.25) - 0.5);
  const blur = (values: Float64Array) =>
    blur2({data: values.slice(), width, height}, rx, ry).data as Float64Array;
  const inside = blur(support);
  return (values) =>
    blur(values).map((value, k) => (inside[k] > NEGLIGIBLE ? Math.max(value, 0) / inside[k] : 0));
}

/** √(∫f² / 2∫f′²) along one direction: σ for a Gaussian, and the width of each peak for several. */
function featureWidth(density: Float64Array, support: Float64Array, stride: number): number {
  let [height, slope] = [0, 0];
  for (let k = stride; k < density.length; k++) {
    const inside = support[k] * support[k - stride];
    height += inside * density[k] ** 2;
    slope += inside * (density[k] - density[k - stride]) ** 2;
  }
  return slope > 0 ? Math.sqrt(height / (2 * slope)) : Infinity;
}

/**
 * A kernel that is a set share of the width of the density's features. Starting wide and measuring
 * them on each estimate in turn resolves narrow modes, which the overall variance would blur, and
 * does not chase the clumps that repeated samples make.
 */
function chooseBandwidth(histogram: Histogram): Bandwidth {
  const {width, height, counts, support, size} = histogram;
  const share = Math.min(height > 1 ? size ** (-1 / 10) : 0.9 * size ** (-1 / 9), 0.6);
  const widest = share * width * 0.3;
  const next = (density: Float64Array, stride: number) =>
    clamp(share * featureWidth(density, support, stride), [0.8, widest]);
  let bandwidth: Bandwidth = [widest / 2, height > 1 ? widest / 2 : 0];
  for (let round = 0, settled = false; round < ROUNDS && !settled; round++) {
    const density = smoother(histogram, bandwidth)(counts);
    const old = bandwidth;
    bandwidth = [next(density, 1), height > 1 ? next(density, width) : 0];
    settled = bandwidth.every((h, i) => Math.abs(h - old[i]) <= 0.05 * h);
  }
  return bandwidth;
}

/**
 * Near a bound the kernel sees one side only, which flattens a slope there. This is the factor of
 * Jones and Foster (1996) that restores it along one direction.
 */
function slopeAtBounds(histogram: Histogram, smooth: Smoother, coordinate: (k: number) => number) {
  const {counts, support} = histogram;
  const moment = (values: Float64Array, power: number) =>
    smooth(values.map((value, k) => value * coordinate(k) ** power));
  const [centre, square] = [moment(support, 1), moment(support, 2)];
  const [mass, first] = [smooth(counts), moment(counts, 1)];
  return mass.map((density, k) => {
    const variance = square[k] - centre[k] ** 2;
    if (density < NEGLIGIBLE || variance < NEGLIGIBLE) return 1;
    const slope = (first[k] / density - centre[k]) / variance;
    return Math.exp(Math.min(slope * (coordinate(k) - centre[k]), 3));
  });
}

/**
 * A kernel density estimate at each node, up to a factor. A second pass smooths the ratio of the
 * data to the first (Jones, Linton and Nielsen 1995), which undoes most of the kernel's broadening.
 */
export function estimateDensity(histogram: Histogram): Float64Array {
  const smooth = smoother(histogram, chooseBandwidth(histogram));
  let pilot = smooth(histogram.counts);
  if (histogram.support.some((share) => share < 1)) {
    const {width} = histogram;
    for (const coordinate of [(k: number) => k % width, (k: number) => Math.floor(k / width)]) {
      const factors = slopeAtBounds(histogram, smooth, coordinate);
      pilot = pilot.map((density, k) => density * factors[k]);
    }
  }
  const ratio = histogram.counts.map((count, k) => (pilot[k] > NEGLIGIBLE ? count / pilot[k] : 0));
  return smooth(ratio).map((correction, k) => correction * pilot[k]);
}
