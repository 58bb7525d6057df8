import type * as tf from '@tensorflow/tfjs-core';
import type {Epilogue, FlipoutKernel} from '../../kernels';
import type {Config, Shape} from '../../tfjs/layer-parts';

/** How a kernel acts on the input, whatever noise the kernel carries. */
export interface LinearMap {
  readonly config: Config;
  /** The number of units or filters. */
  readonly outputs: number;
  /** The input's axis of features or channels, and its rank where that is fixed. */
  readonly axis: number;
  readonly rank?: number;
  kernelShape(inputs: number): number[];
  outputShape(inputShape: Shape): Shape;
  product(x: tf.Tensor, kernel: tf.Tensor, bias?: tf.Tensor): tf.Tensor;
  flipout(x: tf.Tensor, kernel: FlipoutKernel, bias?: tf.Tensor): tf.Tensor;
  /**
   * The product and its epilogue in one pass, with no gradient. `kernels` has a leading axis of
   * draws, and `x` holds its rows once for each of them.
   */
  block(x: tf.Tensor, kernels: tf.Tensor, epilogue: Epilogue & {pool: boolean}): tf.Tensor;
}

export interface MapKind {
  options: string[];
  create(where: string, args: object): LinearMap;
}
