import {coveredSize, type ConvInfo} from '../../tfjs/conv/geometry';
import {offsets, type Offsets} from './product';
import type {Workspace} from './workspace';

/** One image at a time, with the zeros round it that its windows need, and where those lie. */
export class Frame {
  /** Floats in an image without its padding. */
  readonly imageSize: number;
  /** Floats from one pixel to the one below it. */
  readonly pitch: number;
  private readonly size: number;
  /** 0 when no padding is needed, and images are used where they lie. */
  private readonly padded: number;

  constructor(
    private readonly w: Workspace,
    private readonly info: ConvInfo,
  ) {
    const {inHeight, inWidth, inChannels, padInfo} = info;
    const [height, width] = coveredSize(info);
    this.imageSize = inHeight * inWidth * inChannels;
    this.pitch = Math.max(width, padInfo.left + inWidth) * inChannels;
    this.size = Math.max(height, padInfo.top + inHeight) * this.pitch;
    this.padded = this.size > this.imageSize ? w.zeros(this.size) : 0;
  }

  /** Where each window starts. With `inFours`, they come in the 2×2 groups that a pool takes. */
  windows(inFours = false): Offsets {
    const {outHeight, outWidth, strideHeight, strideWidth, inChannels} = this.info;
    const [down, across] = [strideHeight * this.pitch, strideWidth * inChannels];
    if (!inFours) return offsets(this.w, [outHeight, down], [outWidth, across]);
    return offsets(
      this.w,
      [outHeight >> 1, 2 * down],
      [outWidth >> 1, 2 * across],
      [2, down],
      [2, across],
    );
  }

  /** Where a window's values lie within it, in the kernel's order: `channels` for each tap. */
  taps(channels = this.info.inChannels): Offsets {
    const {filterHeight, filterWidth, dilationHeight, dilationWidth, inChannels} = this.info;
    const [down, across] = [dilationHeight * this.pitch, dilationWidth * inChannels];
    return offsets(this.w, [filterHeight, down], [filterWidth, across], [channels, 1]);
  }

  /** The address at which to read image `index` of a batch. */
  load(batch: number, index: number): number {
    const image = batch + 4 * index * this.imageSize;
    if (!this.padded) return image;
    const {inHeight} = this.info;
    const bytes = (4 * this.imageSize) / inHeight;
    this.w.simd.copyLines(image, bytes, this.interior(), 4 * this.pitch, inHeight, bytes);
    return this.padded;
  }

  /** Makes image `index` of a batch from what `add` adds to a frame of zeros. */
  accumulate(batch: number, index: number, add: (address: number) => void): void {
    const image = batch + 4 * index * this.imageSize;
    this.w.floats(this.padded || image, this.size).fill(0);
    add(this.padded || image);
    if (!this.padded) return;
    const {inHeight} = this.info;
    const bytes = (4 * this.imageSize) / inHeight;
    this.w.simd.copyLines(this.interior(), 4 * this.pitch, image, bytes, inHeight, bytes);
  }

  private interior(): number {
    const {padInfo, inChannels} = this.info;
    return this.padded + 4 * (padInfo.top * this.pitch + padInfo.left * inChannels);
  }
}
