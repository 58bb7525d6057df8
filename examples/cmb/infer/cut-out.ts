// The Fourier modes of a map that is not periodic. Its edges would spread the power of the largest
// scales over all the others, so it is first whitened by a Laplacian, then tapered and padded.
import {FlatSky} from '../sky/flat-sky';
import {hartley} from '../sky/hartley';

/** The share of a side over which the taper rises. */
const TAPER = 0.06;
/** The share of a side that counts, since the taper's square averages 3/8 where it rises. */
export const WEIGHED_SHARE = 1 - 2 * (5 / 8) * TAPER;

/** The smallest even size from `least` up that has no prime factor above 5, so its FFT is quick. */
function fastSize(least: number): number {
  for (let size = least + (least % 2); ; size += 2) {
    let rest = size;
    for (const prime of [2, 3, 5]) while (rest % prime === 0) rest /= prime;
    if (rest === 1) return size;
  }
}

/** A Tukey window, whose squares sum to 1. */
function taper(length: number): Float64Array {
  const window = Float64Array.from({length}, (_, i) => {
    const inside = Math.min(i + 0.5, length - 0.5 - i) / (TAPER * length);
    return Math.sin((Math.PI / 2) * Math.min(1, inside)) ** 2;
  });
  const norm = Math.hypot(...window);
  return window.map((value) => value / norm);
}

/** Σᵢ w[i] · w[i + lag], at each lag of a periodic axis of `size` points. */
function autocorrelation(window: Float64Array, size: number): Float64Array {
  return Float64Array.from({length: size}, (_, index) => {
    const lag = Math.min(index, size - index);
    return window.reduce((sum, value, i) => sum + value * (window[i + lag] ?? 0), 0);
  });
}

/** The factor by which the Laplacian multiplies the power of each mode of a square of `size`. */
export function laplacianPower(size: number): Float32Array {
  const along = Array.from({length: size}, (_, k) => 2 - 2 * Math.cos((2 * Math.PI * k) / size));
  return new Float32Array(size ** 2).map(
    (_, k) => (along[Math.floor(k / size)] + along[k % size]) ** 2,
  );
}

export class CutOut {
  /** The square that the map is padded to. */
  readonly padded: FlatSky;
  /** One twice as wide, on which every distance within the map fits without wrapping round. */
  readonly doubled: FlatSky;
  /** Independent modes for each mode of the padded square. */
  readonly independence: number;
  /** Of the whitened map, which lacks the outermost pixels. */
  readonly height: number;
  readonly width: number;
  private readonly tapers: Float64Array[];
  private readonly overlaps: Float64Array[];

  /**
   * @param pixel is in arcminutes.
   * @param isProjected says that the pixels sample a sphere, whose finer scales then alias into them.
   */
  constructor(
    height: number,
    width: number,
    pixel: number,
    readonly isProjected = false,
  ) {
    [this.height, this.width] = [height - 2, width - 2];
    const size = fastSize(Math.max(this.height, this.width));
    [this.padded, this.doubled] = [size, 2 * size].map((n) => new FlatSky(n, (n * pixel) / 60));
    this.tapers = [this.height, this.width].map(taper);
    this.overlaps = this.tapers.map((window) => autocorrelation(window, 2 * size));
    const [down, across] = this.tapers.map((w) => w.reduce((sum, value) => sum + value ** 4, 0));
    this.independence = 1 / (size ** 2 * down * across);
  }

  /** The five-point Laplacian, wherever it fits inside the map. */
  whiten(map: Float32Array): Float32Array {
    const stride = this.width + 2;
    return new Float32Array(this.height * this.width).map((_, i) => {
      const at = (Math.floor(i / this.width) + 1) * stride + (i % this.width) + 1;
      return 4 * map[at] - map[at - 1] - map[at + 1] - map[at - stride] - map[at + stride];
    });
  }

  /** The power of each mode of the padded square, in μK² like C_ℓ. */
  periodogram(whitened: Float32Array): Float32Array {
    const {size, area} = this.padded;
    const [down, across] = this.tapers;
    const image = new Float32Array(size ** 2);
    whitened.forEach((value, i) => {
      const [row, column] = [Math.floor(i / this.width), i % this.width];
      image[row * size + column] = value * down[row] * across[column];
    });
    return hartley(image, size).map((mode) => (area / size ** 2) * mode * mode);
  }

  /**
   * How much the power of each mode of the doubled square adds, on average, to Σ weights · periodogram.
   * This is exact for a stationary field (Sykulski et al. 2019, the debiased Whittle likelihood).
   */
  coupling(weights: Float32Array): Float32Array {
    const [{size}, {size: wide}] = [this.padded, this.doubled];
    const [down, across] = this.overlaps;
    const byLag = hartley(weights, size);
    const tapered = new Float32Array(wide ** 2);
    for (let row = 0; row < wide; row++) {
      for (let column = 0; column < wide; column++) {
        const value = byLag[(row % size) * size + (column % size)];
        tapered[row * wide + column] = (value * down[row] * across[column]) / wide ** 2;
      }
    }
    return hartley(tapered, wide);
  }
}
