import {FFT} from 'kissfft-js';

// A plan lives in KISS FFT's own fixed heap, so there is one for each size and it is kept.
const plans = new Map<number, FFT>();

/** Transforms each row of `image`, and returns the results as columns. */
function transformRows(image: Float32Array, size: number, fft: FFT): Float32Array {
  const result = new Float32Array(size * size);
  const pair = new Float32Array(2 * size);
  // Two real rows share one complex FFT. When their number is odd, the last pairs with itself.
  for (let first = 0; first < size; first += 2) {
    const second = Math.min(first + 1, size - 1);
    for (let x = 0; x < size; x++) {
      pair[2 * x] = image[first * size + x];
      pair[2 * x + 1] = image[second * size + x];
    }
    // Its published types say number[], though it copies from any array.
    const z = fft.forward(pair as unknown as number[]);
    for (let k = 0; k < size; k++) {
      const opposite = k === 0 ? 0 : size - k;
      const sum = z[2 * opposite] + z[2 * opposite + 1];
      const difference = z[2 * opposite + 1] - z[2 * opposite];
      result[k * size + first] = (z[2 * k] - z[2 * k + 1] + sum) / 2;
      result[k * size + second] = (z[2 * k] + z[2 * k + 1] + difference) / 2;
    }
  }
  return result;
}

/**
 * The separable Hartley transform of a square image: Σ_xy image · cas(2πux/n) · cas(2πvy/n), with
 * cas = cos + sin. It is the Fourier transform in a real basis, and its own inverse but for n².
 */
export function hartley(image: Float32Array, size: number): Float32Array {
  const fft = plans.get(size) ?? new FFT(size);
  plans.set(size, fft);
  return transformRows(transformRows(image, size, fft), size, fft);
}
