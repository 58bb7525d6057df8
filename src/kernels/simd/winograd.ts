import type {ConvInfo} from '../../tfjs/conv/geometry';
import type {KernelOf} from './convolve';
import {Frame} from './frame';
import {offsets, planProduct, type ProductOptions} from './product';
import type {Workspace} from './workspace';

/** Windows in one product: enough to pay for packing its kernel, few enough to stay in cache. */
const WINDOWS = 128;
const PLANES = [0, 1, 2, 3, 4, 5];

export function winogradPays(info: ConvInfo): boolean {
  const applies = info.filterHeight === 3 && info.strideHeight === 1 && info.dilationHeight === 1;
  return applies && info.outHeight >= 8 && info.filterWidth * info.inChannels >= 16;
}

/**
 * A convolution three rows high, at half the multiplications: each band of four output rows comes
 * from six convolutions one row high, where it would take twelve.
 */
export function winograd(
  w: Workspace,
  x: number,
  kernelOf: KernelOf,
  y: number,
  info: ConvInfo,
  {bias, slope = 1, pool = false}: ProductOptions,
): void {
  const {outHeight, outWidth, filterWidth, inChannels, outChannels: n} = info;
  const bands = Math.ceil(outHeight / 4);
  const group = Math.min(bands, Math.ceil(WINDOWS / outWidth));
  const frame = new Frame(w, {...info, outHeight: 4 * bands});
  const [pitch, line, kernelRow] = [frame.pitch, outWidth * n, filterWidth * inChannels * n];
  // Planes a multiple of 4 kB apart would compete for the same cache sets.
  const [inputStep, outputStep] = [4 * group * pitch + 320, 4 * group * line + 320];
  const [inputs, outputs] = [inputStep, outputStep].map((bytes) => w.scratch((6 * bytes) / 4));
  const kernels = w.scratch(6 * kernelRow);

  const taps = offsets(w, [filterWidth, info.dilationWidth * inChannels], [inChannels, 1]);
  const plan = (count: number) => {
    const windows = offsets(w, [count, pitch], [outWidth, info.strideWidth * inChannels]);
    const [plain, biased] = [0, bias].map((bias) => planProduct(w, windows, taps, n, {bias}));
    // Every output row takes plane 1 once, so the bias goes there.
    return PLANES.map((plane) => (plane === 1 ? biased : plain));
  };
  const [whole, last] = [plan(group), plan(bands % group || group)];
  const finish = pool ? planPooledRows(w, y, info, slope) : planRows(w, y, info, slope);

  for (let image = 0; image < info.batchSize; image++) {
    const padded = frame.load(x, image);
    w.simd.winogradKernel(kernelOf(image), kernels, kernelRow);
    for (let first = 0; first < bands; first += group) {
      const count = Math.min(group, bands - first);
      for (let i = 0; i < count; i++) {
        w.simd.winogradInput(
          padded + 16 * (first + i) * pitch,
          inputs + 4 * i * pitch,
          inputStep,
          pitch,
        );
      }
      (count === group ? whole : last).forEach((product, plane) =>
        product(
          inputs + plane * inputStep,
          kernels + 4 * plane * kernelRow,
          outputs + plane * outputStep,
        ),
      );
      for (let i = 0; i < count; i++)
        finish(outputs + 4 * i * line, outputStep, image, 4 * (first + i));
    }
  }
}

/** Writes the band of an image that starts at `row`, from six planes `step` bytes apart. */
type Finish = (planes: number, step: number, image: number, row: number) => void;

function planRows(w: Workspace, y: number, info: ConvInfo, slope: number): Finish {
  const {outHeight} = info;
  const line = info.outWidth * info.outChannels;
  return (planes, step, image, row) => {
    const to = y + 4 * (image * outHeight + row) * line;
    w.simd.winogradOutput(planes, step, to, outHeight - row, line, slope);
  };
}

function planPooledRows(w: Workspace, y: number, info: ConvInfo, slope: number): Finish {
  const [height, width, n] = [info.outHeight >> 1, info.outWidth >> 1, info.outChannels];
  const line = info.outWidth * n;
  const band = w.scratch(4 * line);
  const [windows, taps] = [
    offsets(w, [2, 2 * line], [width, 2 * n]),
    offsets(w, [2, line], [2, n]),
  ];
  return (planes, step, image, row) => {
    const count = Math.min(2, height - row / 2) * width;
    const to = y + 4 * (image * height + row / 2) * width * n;
    w.simd.winogradOutput(planes, step, band, 4, line, 1);
    w.simd.maxPool(band, windows.address, count, taps.address, 4, n, to);
    w.simd.leakyRelu(to, to, count * n, slope);
  };
}
