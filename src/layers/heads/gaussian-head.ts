import * as tf from '@tensorflow/tfjs-core';
import * as tfl from '@tensorflow/tfjs-layers';
import {checkChoice, checkCount, refuse} from '../../core/options';
import {MAX_DIMENSIONS} from '../../distributions/gaussian/layout';
import {gaussian} from '../../distributions/gaussian/gaussian';
import type {Head} from '../../distributions/head';
import {Packer} from '../../distributions/gaussian/packer';
import {dense} from '../../kernels';
import {alongLastAxis} from '../linear/dense-map';
import {graphOf} from '../../tfjs/model/graph';
import type {LinearArgs} from '../linear/linear';
import {ScalingLayer} from '../normalization/scaling';
import type {Config, Layer, Shape} from '../../tfjs/layer-parts';
import {WeightSpec} from '../weights/weight-spec';

export interface GaussianHeadArgs extends Omit<
  LinearArgs,
  'activation' | 'useBias' | 'activityRegularizer'
> {
  /** D, the number of targets, at most 128. */
  dimensions: number;
  /** Default `'full'`. */
  covariance?: 'full' | 'diagonal';
  /** One number, or one for each target. By default the first `bayes.fit` measures it. */
  targetMean?: number | number[];
  targetScale?: number | number[];
  /** Starts the kernel that feeds L, as the `kernel` options do the means'. Default zeros. */
  scaleInitializer?: LinearArgs['kernelInitializer'];
  /** Shrinking that kernel pulls towards noise that is the same for all inputs. */
  scaleRegularizer?: LinearArgs['kernelRegularizer'];
}

const WEIGHT_OPTIONS = [...WeightSpec.options('kernel'), ...WeightSpec.options('bias')];
const SCALE_OPTIONS = ['scaleInitializer', 'scaleRegularizer'];
const OPTIONS = ['dimensions', 'covariance', ...WEIGHT_OPTIONS, ...SCALE_OPTIONS, 'seed'];

/**
 * A deterministic dense map to a Gaussian over D targets. A row of the output holds the D means,
 * then the covariance's Cholesky factor, lower triangle row by row, all in the targets' units.
 */
export class GaussianHead extends ScalingLayer {
  static className = 'BayesGaussianHead';
  readonly dimensions: number;
  readonly covariance: 'full' | 'diagonal';
  readonly head: Head;
  private readonly packer: Packer;
  private readonly kernelSpec: WeightSpec;
  private readonly biasSpec: WeightSpec;
  private readonly scaleSpec: WeightSpec;
  private kernel!: tfl.LayerVariable;
  private bias!: tfl.LayerVariable;
  private scaleKernel!: tfl.LayerVariable;
  private scaleBias!: tfl.LayerVariable;

  constructor(args: GaussianHeadArgs) {
    super(args, OPTIONS, ['targetMean', 'targetScale']);
    const {where} = this;
    this.dimensions = checkCount(where, 'dimensions', args?.dimensions);
    if (this.dimensions > MAX_DIMENSIONS) {
      refuse(where, 'dimensions', `at most ${MAX_DIMENSIONS}`, this.dimensions);
    }
    const kinds = ['full', 'diagonal'] as const;
    this.covariance = checkChoice(where, 'covariance', args.covariance ?? 'full', kinds);
    this.head = gaussian(this.dimensions, this.covariance);
    this.packer = new Packer(this.dimensions, this.covariance);
    this.kernelSpec = new WeightSpec(where, 'kernel', args, 'glorotNormal');
    this.biasSpec = new WeightSpec(where, 'bias', args, 'zeros');
    // Noise that varies at random from the start would excuse errors of the mean.
    this.scaleSpec = new WeightSpec(where, 'scale', args, 'zeros');
  }

  override build(inputShape: Shape | Shape[]): void {
    const inputs = this.fixInputAxis(inputShape as Shape, -1);
    this.addStatistics(this.dimensions);
    this.kernel = this.addParameter('kernel', [inputs, this.dimensions], this.kernelSpec);
    this.bias = this.addParameter('bias', [this.dimensions], this.biasSpec);
    const {width} = this.packer;
    this.scaleKernel = this.addParameter('scaleKernel', [inputs, width], this.scaleSpec);
    this.scaleBias = this.addFilled('scaleBias', [width], 0, true);
    this.built = true;
  }

  /** The width is left open, or stock `fit` would refuse targets narrower than the output. */
  override computeOutputShape(inputShape: Shape | Shape[]): Shape {
    return [...(inputShape as Shape).slice(0, -1), null];
  }

  protected forward(x: tf.Tensor): tf.Tensor {
    return alongLastAxis(x, (rows) => {
      const mean = dense(rows, this.kernel.read() as tf.Tensor2D, this.bias.read());
      // Without this gain, Adam's jitter on many weights moves L far enough to derail training.
      const scaleKernel = tf.mul<tf.Tensor2D>(this.scaleKernel.read(), rows.shape[1] ** -0.5);
      const raw = dense(rows, scaleKernel, this.scaleBias.read());
      return this.packer.pack(mean, raw, this.shift.read(), this.scale.read());
    });
  }

  override getConfig(): Config {
    const {dimensions, covariance, kernelSpec, biasSpec, scaleSpec} = this;
    const weights = {...kernelSpec.getConfig(), ...biasSpec.getConfig(), ...scaleSpec.getConfig()};
    return {...super.getConfig(), dimensions, covariance, ...weights};
  }
}

function headIn(layer?: Layer): GaussianHead | undefined {
  if (layer instanceof tfl.LayersModel) return headsOf(layer)[0];
  if (layer?.getClassName() === 'TimeDistributed') return headIn(Object(layer).layer);
  return layer instanceof GaussianHead ? layer : undefined;
}

/** For each output of `model`, the head that makes it, if a head does. */
export function headsOf(model: tfl.LayersModel): (GaussianHead | undefined)[] {
  const {steps, outputs} = graphOf(model);
  return outputs.map((slot) => headIn(steps.find((step) => step.outputs.includes(slot))?.layer));
}
