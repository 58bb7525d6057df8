import type * as tf from '@tensorflow/tfjs-core';
import * as tfl from '@tensorflow/tfjs-layers';
import {normalKl, stdFromRho} from '../../kernels';
import type {Rng} from '../../core/random/rng';
import {INITIAL_RHO} from '../defaults';
import type {Estimator} from './estimators';
import {KlTerm, type KlArgs} from '../kl';
import {LinearLayer, type KernelLaw, type LinearArgs} from './linear';
import type {MapKind} from './linear-map';
import {readPrior, rhoFromStd, type WeightPrior} from '../prior';
import type {Config, Shape} from '../../tfjs/layer-parts';
import {WeightSpec} from '../weight-spec';

export interface VariationalArgs extends LinearArgs, KlArgs {
  /** Default N(0, 1). */
  prior?: WeightPrior;
  /** Starts ρ, where σ = softplus(ρ). */
  rhoInitializer?: LinearArgs['kernelInitializer'];
  /** `bayes.regularizers.sum` narrows the posterior; L2 widens it, since ρ is negative. */
  rhoRegularizer?: LinearArgs['kernelRegularizer'];
}

const OPTIONS = ['prior', 'rhoInitializer', 'rhoRegularizer', ...KlTerm.options];

/**
 * A kernel with the mean-field posterior N(kernelMean, softplus(kernelRho)²), whose closed-form KL
 * from the prior joins the loss. The weights are `kernelMean`, `kernelRho`, `bias`, then the prior's.
 */
export abstract class VariationalLayer extends LinearLayer {
  readonly kl: KlTerm;
  kernelRho!: tfl.LayerVariable;
  priorMean?: tfl.LayerVariable;
  private priorRho?: tfl.LayerVariable;
  private readonly prior: Required<WeightPrior>;
  private readonly rhoSpec: WeightSpec;

  constructor(
    args: VariationalArgs,
    kind: MapKind,
    private readonly estimator: Estimator,
  ) {
    super(args, kind, OPTIONS, KlTerm.state);
    const defaultRho = tfl.initializers.constant({value: INITIAL_RHO});
    this.rhoSpec = new WeightSpec(this.where, 'rho', args, defaultRho);
    this.prior = readPrior(this.where, args.prior ?? {});
    this.kl = new KlTerm(this.where, args, () => this.divergence());
  }

  protected addKernel(shape: number[]): void {
    this.kernelMean = this.addParameter('kernelMean', shape, this.kernelSpec);
    this.kernelRho = this.addParameter('kernelRho', shape, this.rhoSpec);
  }

  override build(inputShape: Shape | Shape[]): void {
    super.build(inputShape);
    const {mean, std, trainable} = this.prior;
    if (trainable && mean !== 'initial')
      this.priorMean = this.addFilled('priorMean', [], mean, true);
    if (trainable) this.priorRho = this.addFilled('priorRho', [], rhoFromStd(std), true);
    if (mean === 'initial') {
      const start = this.kernelMean.read();
      this.priorMean = this.addFilled('priorMean', start.shape, 0, false).write(start);
    }
    this.addPenalty(() => this.kl.penalty());
  }

  private divergence(): tf.Scalar {
    const {center, spread} = this.kernelLaw();
    const priorMean = this.priorMean?.read() ?? (this.prior.mean as number);
    const priorStd = this.priorRho ? stdFromRho(this.priorRho.read()) : this.prior.std;
    return normalKl(center, spread, priorMean, priorStd);
  }

  kernelLaw(): Required<KernelLaw> {
    return {center: this.kernelMean.read(), spread: stdFromRho(this.kernelRho.read())};
  }

  kernelNoise(count: number, rng: Rng): Float32Array {
    return rng.normals(count);
  }

  protected noisyProduct(x: tf.Tensor, rng: Rng, training: boolean): tf.Tensor {
    // An unknown N is refused now, before later layers move their statistics.
    if (training) this.kl.weight();
    const {center, spread} = this.kernelLaw();
    return this.estimator(this.map, x, {mean: center, std: spread, bias: this.bias?.read()}, rng);
  }

  override getConfig(): Config {
    const {rhoSpec, kl, prior} = this;
    return {...super.getConfig(), ...rhoSpec.getConfig(), ...kl.getConfig(), prior: {...prior}};
  }
}
