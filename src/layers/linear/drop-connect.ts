import type * as tf from '@tensorflow/tfjs-core';
import {checkRate} from '../../core/options';
import type {Rng} from '../../core/random/rng';
import type {Config} from '../../tfjs/layer-parts';
import {MaskedWeight, type KernelLaw} from '../weights/random-weight';
import {conv1dMap, conv2dMap, type ConvMapArgs} from './conv-map';
import {denseMap, type DenseMapArgs} from './dense-map';
import {LinearLayer, type LinearArgs, type MapKind} from './linear';

export interface DropConnectArgs extends LinearArgs {
  /** The probability of dropping a weight, in [0, 1). */
  rate: number;
}
export interface DropConnectDenseArgs extends DropConnectArgs, DenseMapArgs {}
export interface DropConnectConvArgs extends DropConnectArgs, ConvMapArgs {}

/**
 * DropConnect (Wan et al. 2013): each weight is dropped with probability `rate` and the rest are
 * divided by 1 − rate. One mask serves a batch. The weights are `kernel` and `bias`.
 */
export abstract class DropConnectLayer extends LinearLayer {
  readonly rate: number;

  constructor(args: DropConnectArgs, kind: MapKind) {
    super(args, kind, ['rate']);
    this.rate = checkRate(this.where, 'rate', args.rate);
  }

  /** @internal */
  override get isRandom(): boolean {
    return this.rate > 0;
  }

  protected addKernel(shape: number[]): void {
    this.kernelMean = this.addParameter('kernel', shape, this.kernelSpec);
  }

  /** @internal */
  protected addRandomWeights(): MaskedWeight[] {
    return [new MaskedWeight(this.kernelMean, this.rate)];
  }

  /** @deprecated Internal. */
  protected noisyProduct(x: tf.Tensor, rng: Rng): tf.Tensor {
    return this.map.product(x, this.drawKernel(rng), this.bias?.read());
  }

  /** @deprecated Internal. */
  kernelLaw(): KernelLaw {
    return MaskedWeight.prototype.law.call(this.kernelWeight);
  }

  /** @deprecated Internal. */
  kernelNoise(count: number, rng: Rng): Float32Array {
    return rng.mask(count, this.rate);
  }

  override getConfig(): Config {
    return {...super.getConfig(), rate: this.rate};
  }
}

export class DropConnectDense extends DropConnectLayer {
  static className = 'BayesDropConnectDense';
  constructor(args: DropConnectDenseArgs) {
    super(args, denseMap);
  }
}

export class DropConnectConv1D extends DropConnectLayer {
  static className = 'BayesDropConnectConv1D';
  constructor(args: DropConnectConvArgs) {
    super(args, conv1dMap);
  }
}

export class DropConnectConv2D extends DropConnectLayer {
  static className = 'BayesDropConnectConv2D';
  constructor(args: DropConnectConvArgs) {
    super(args, conv2dMap);
  }
}
