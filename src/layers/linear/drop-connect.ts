import type * as tf from '@tensorflow/tfjs-core';
import {checkRate} from '../../core/options';
import type {Rng} from '../../core/random/rng';
import {LinearLayer, type KernelLaw, type LinearArgs} from './linear';
import type {MapKind} from './linear-map';
import type {Config} from '../../tfjs/layer-parts';

export interface DropConnectArgs extends LinearArgs {
  /** The probability of dropping a weight, in [0, 1). */
  rate: number;
}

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

  protected addKernel(shape: number[]): void {
    this.kernelMean = this.addParameter('kernel', shape, this.kernelSpec);
  }

  kernelLaw(): KernelLaw {
    return {spread: this.kernelMean.read()};
  }

  kernelNoise(count: number, rng: Rng): Float32Array {
    return rng.mask(count, this.rate);
  }

  protected noisyProduct(x: tf.Tensor, rng: Rng): tf.Tensor {
    return this.map.product(x, this.drawKernel(rng), this.bias?.read());
  }

  override getConfig(): Config {
    return {...super.getConfig(), rate: this.rate};
  }
}
