import type {ConvInfo} from '../../tfjs/conv/geometry';
import {Frame} from './frame';
import {planMatMul, planProduct, type ProductOptions} from './product';
import {winograd, winogradPays} from './winograd';
import type {Workspace} from './workspace';

// A convolution is a product of an image's windows with the kernel. Images go one by one, which
// keeps them in cache and lets each have a kernel of its own, as Flipout needs.

/** The address of the kernel for one image of the batch. */
export type KernelOf = (image: number) => number;

/** As many unfolded windows as stay in the second-level cache. */
const UNFOLDED_FLOATS = 65536;

const outputSize = (info: ConvInfo) => info.outHeight * info.outWidth * info.outChannels;

/** Sums each window's products one by one. */
export function convolveDirectly(
  w: Workspace,
  x: number,
  kernelOf: KernelOf,
  y: number,
  info: ConvInfo,
  options: ProductOptions = {},
): void {
  const frame = new Frame(w, info);
  const windows = frame.windows(options.pool);
  const product = planProduct(w, windows, frame.taps(), info.outChannels, options);
  const size = (windows.length / (options.pool ? 4 : 1)) * info.outChannels;
  for (let i = 0; i < info.batchSize; i++) product(frame.load(x, i), kernelOf(i), y + 4 * i * size);
}

/** The fastest route, whose rounding errors are relative to a few neighbouring rows' values. */
export const convolve: typeof convolveDirectly = (w, x, kernelOf, y, info, options = {}) =>
  (winogradPays(info) ? winograd : convolveDirectly)(w, x, kernelOf, y, info, options);

/** The convolution of `dy` that gives the input's gradient, when the strides are 1. */
function reversed(info: ConvInfo): ConvInfo {
  const top = info.effectiveFilterHeight - 1 - info.padInfo.top;
  const left = info.effectiveFilterWidth - 1 - info.padInfo.left;
  return {
    ...info,
    inHeight: info.outHeight,
    inWidth: info.outWidth,
    inChannels: info.outChannels,
    outHeight: info.inHeight,
    outWidth: info.inWidth,
    outChannels: info.inChannels,
    padInfo: {...info.padInfo, top, left},
  };
}

/** Finds each window's gradient, and adds it where the window lies. */
function scatterWindows(w: Workspace, dy: number, kernelOf: KernelOf, dx: number, info: ConvInfo) {
  const frame = new Frame(w, info);
  const [windows, taps] = [frame.windows(), frame.taps()];
  const [m, k, n] = [windows.length, taps.length, info.outChannels];
  const run = info.inChannels * (info.dilationWidth === 1 ? info.filterWidth : 1);
  const block = Math.min(m, Math.max(Math.ceil(UNFOLDED_FLOATS / k), 64));
  const unfolded = w.scratch(block * k);
  const plan = (rows: number) => planMatMul(w, [rows, n, k], {transposeB: true});
  const [whole, last] = [plan(block), plan(m % block || block)];
  for (let i = 0; i < info.batchSize; i++) {
    const kernel = kernelOf(i);
    frame.accumulate(dx, i, (image) => {
      for (let first = 0; first < m; first += block) {
        const count = Math.min(block, m - first);
        (count === block ? whole : last)(dy + 4 * (i * m + first) * n, kernel, unfolded);
        const starts = windows.address + 4 * first;
        w.simd.scatterRows(unfolded, image, starts, count, taps.address, k, run);
      }
    });
  }
}

export function inputGradient(
  w: Workspace,
  dy: number,
  kernelOf: KernelOf,
  dx: number,
  info: ConvInfo,
): void {
  const back = reversed(info);
  const {inChannels, outChannels} = info;
  const strided = info.strideHeight > 1 || info.strideWidth > 1;
  // With few input channels, the reversed convolution would leave most of each vector empty.
  if (strided || inChannels < 4 || Math.min(back.padInfo.top, back.padInfo.left) < 0) {
    return scatterWindows(w, dy, kernelOf, dx, info);
  }
  const taps = info.filterHeight * info.filterWidth;
  const turned = w.scratch(taps * inChannels * outChannels);
  const turnedOf = (i: number) => {
    w.simd.transposeTaps(kernelOf(i), turned, taps, inChannels, outChannels);
    return turned;
  };
  convolve(w, dy, turnedOf, dx, back);
}

/** Prepares to write, or add, one image's part of the kernel's gradient to `to`. */
export function planKernelGradient(w: Workspace, x: number, dy: number, info: ConvInfo) {
  const frame = new Frame(w, info);
  const product = planProduct(w, frame.taps(), frame.windows(), info.outChannels);
  return (image: number, to: number, add: boolean): void =>
    product(frame.load(x, image), dy + 4 * image * outputSize(info), to, add);
}
