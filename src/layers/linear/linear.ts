import * as tf from '@tensorflow/tfjs-core';
import type * as tfl from '@tensorflow/tfjs-layers';
import {checkCount, checkFlag} from '../../core/options';
import type {Rng} from '../../core/random/rng';
import type {SeededArgs} from '../base';
import type {LinearMap, MapKind} from './linear-map';
import {StochasticLayer, type Draw} from '../stochastic';
import {
  resolveActivation,
  type Activation,
  type Config,
  type Shape,
  type StockDenseArgs,
} from '../../tfjs/layer-parts';
import {WeightSpec} from '../weight-spec';

/** The options of stock dense and convolution layers. Those on the kernel act on its mean. */
export type LinearArgs = SeededArgs & Omit<StockDenseArgs, 'units' | 'inputDim'>;

/** A drawn kernel is `center + spread ∘ noise`. */
export interface KernelLaw {
  center?: tf.Tensor;
  spread: tf.Tensor;
}

const OPTIONS = [
  'activation',
  'useBias',
  ...WeightSpec.options('kernel'),
  ...WeightSpec.options('bias'),
  'activityRegularizer',
  'seed',
];

/** A linear map whose kernel is random, then a deterministic bias and an activation. */
export abstract class LinearLayer extends StochasticLayer {
  readonly map: LinearMap;
  readonly activation: Activation;
  kernelMean!: tfl.LayerVariable;
  bias?: tfl.LayerVariable;
  protected readonly kernelSpec: WeightSpec;
  private readonly biasSpec: WeightSpec;
  private readonly useBias: boolean;

  constructor(args: LinearArgs, kind: MapKind, options: string[], state?: string[]) {
    super(args, [...kind.options, ...options, ...OPTIONS], state);
    const {where} = this;
    this.map = kind.create(where, args ?? {});
    this.activation = resolveActivation(where, 'activation', args.activation);
    this.useBias = checkFlag(where, 'useBias', args.useBias ?? true);
    this.kernelSpec = new WeightSpec(where, 'kernel', args, 'glorotNormal');
    this.biasSpec = new WeightSpec(where, 'bias', args, 'zeros');
    if (args.activityRegularizer != null) {
      throw new Error(`${where}: tf.js cannot apply an activityRegularizer. Leave it out.`);
    }
    if ('inputDim' in args && args.inputDim != null) {
      const inputs = checkCount(where, 'inputDim', args.inputDim);
      this.batchInputShape ??= [args.batchSize ?? null, inputs];
    }
  }

  /** Adds `kernelMean`, and whatever else describes the kernel. */
  protected abstract addKernel(shape: number[]): void;
  /** The map and the bias under the training estimator. */
  protected abstract noisyProduct(x: tf.Tensor, rng: Rng, training: boolean): tf.Tensor;
  abstract kernelLaw(): KernelLaw;
  abstract kernelNoise(count: number, rng: Rng): Float32Array;

  override build(inputShape: Shape | Shape[]): void {
    const {axis, rank, outputs} = this.map;
    const inputs = this.fixInputAxis(inputShape as Shape, axis, rank);
    this.map.outputShape(inputShape as Shape);
    this.addKernel(this.map.kernelShape(inputs));
    if (this.useBias) this.bias = this.addParameter('bias', [outputs], this.biasSpec);
    this.built = true;
  }

  override computeOutputShape(inputShape: Shape | Shape[]): Shape {
    return this.map.outputShape(inputShape as Shape);
  }

  protected drawKernel(rng: Rng): tf.Tensor {
    const {center, spread} = this.kernelLaw();
    const deviation = tf.mul(spread, tf.tensor(this.kernelNoise(spread.size, rng), spread.shape));
    return center ? tf.add(center, deviation) : deviation;
  }

  protected estimate(x: tf.Tensor, rng: Rng, training: boolean): tf.Tensor {
    return this.activation.apply(this.noisyProduct(x, rng, training));
  }

  protected applyDraw(x: tf.Tensor, draw: Draw): tf.Tensor {
    const kernel = draw === 'mean' ? this.kernelMean.read() : this.drawKernel(draw.weights());
    return this.activation.apply(this.map.product(x, kernel, this.bias?.read()));
  }

  override getConfig(): Config {
    return {
      ...super.getConfig(),
      ...this.map.config,
      activation: this.activation.getClassName(),
      useBias: this.useBias,
      ...this.kernelSpec.getConfig(),
      ...this.biasSpec.getConfig(),
    };
  }
}
