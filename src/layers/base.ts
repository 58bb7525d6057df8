import * as tf from '@tensorflow/tfjs-core';
import * as tfl from '@tensorflow/tfjs-layers';
import {formatShape} from '../core/data';
import {checkInteger, checkOptions, show} from '../core/options';
import {Rng} from '../core/random/rng';
import {resolveSeed} from '../core/random/seed';
import {refuseSecondCopy} from '../tfjs/model/check-model';
import {Penalty} from './penalty';
import {withSeed, type Config, type LayerArgs, type Shape} from '../tfjs/layer-parts';
import {layersOfKind} from '../tfjs/model/walk';
import type {WeightSpec} from './weight-spec';

/** The version of the layers' saved configs and weight layouts. */
const FORMAT_VERSION = 1;

const STOCK_OPTIONS = ['name', 'trainable', 'weights', 'dtype', 'inputDType'];
const SHAPE_OPTIONS = ['inputShape', 'batchInputShape', 'batchSize'];

export interface SeededArgs extends LayerArgs {
  /** Any integer. It covers the initial weights and the layer's noise. */
  seed?: number;
}

type Applied = tf.Tensor | tf.Tensor[] | tfl.SymbolicTensor | tfl.SymbolicTensor[];

/** What all layers here share: checked options, seeded weights and penalties counted once. */
export abstract class BayesLayer extends tfl.layers.Layer {
  readonly penalties: Penalty[] = [];
  readonly seed: number | null;
  /** The name that error messages start with. */
  protected readonly where: string;

  /** @param state names what `getConfig` saves but users do not set. */
  constructor(args: SeededArgs, options: string[], state: string[] = []) {
    super(args ?? {});
    this.where = this.getClassName().replace(/^Bayes/, '');
    const {formatVersion = FORMAT_VERSION, ...given} = (args ?? {}) as Record<string, unknown>;
    if (formatVersion !== FORMAT_VERSION) {
      throw new Error(
        `${this.where}: the layer was saved in format ${show(formatVersion)}, and this version ` +
          `of tfjs-bayes reads format ${FORMAT_VERSION}. Update tfjs-bayes.`,
      );
    }
    // Loading adds customObjects to every config.
    for (const key of ['customObjects', ...state]) delete given[key];
    checkOptions(this.where, given, [...options, ...SHAPE_OPTIONS, ...STOCK_OPTIONS]);
    this.seed = given.seed == null ? null : checkInteger(this.where, 'seed', given.seed);
    this.supportsMasking = true;
  }

  protected abstract forward(x: tf.Tensor, training: boolean): tf.Tensor;

  override apply(inputs: Applied, kwargs?: Record<string, unknown>): Applied {
    const [first] = [inputs].flat();
    if (first?.constructor !== tfl.SymbolicTensor && 'sourceLayer' in Object(first)) {
      refuseSecondCopy(this.where);
    }
    return super.apply(inputs, kwargs);
  }

  override call(inputs: tf.Tensor | tf.Tensor[], kwargs: Record<string, unknown> = {}): tf.Tensor {
    const list = [inputs].flat();
    if (list.length !== 1) throw new Error(`${this.where}: takes 1 input, got ${list.length}.`);
    for (const penalty of this.penalties) penalty.renew();
    return tf.tidy(() => {
      this.invokeCallHook(inputs, kwargs);
      const x = list[0].dtype === 'float32' ? list[0] : tf.cast(list[0], 'float32');
      return this.forward(x, kwargs.training === true);
    });
  }

  /** The size of `axis` of the inputs, which from now on they must all have. */
  protected fixInputAxis(inputShape: Shape, axis: number, rank?: number): number {
    const size = inputShape.at(axis);
    if (
      size == null ||
      inputShape.length < 2 ||
      inputShape.length !== (rank ?? inputShape.length)
    ) {
      throw new Error(
        `${this.where}: the input must have ${rank ?? 'at least 2'} axes, counting the rows, and ` +
          `a known size on axis ${axis}, but its shape is ${formatShape(inputShape)}.`,
      );
    }
    this.inputSpec = [{minNDim: 2, ndim: rank, axes: {[axis]: size}}];
    return size;
  }

  protected addParameter(name: string, shape: number[], spec: WeightSpec): tfl.LayerVariable {
    const seed = new Rng(resolveSeed(this.where, this.seed), 'initial', name).seed();
    const weight = this.addWeight(name, shape, 'float32', withSeed(spec.initializer, seed));
    const {regularizer, constraint} = spec;
    if (regularizer) this.addPenalty(() => regularizer.apply(weight.read()));
    if (constraint) {
      // Optimizers assign to the variable itself, and would skip a constraint given to addWeight.
      const variable = weight.read() as tf.Variable;
      const assign = variable.assign.bind(variable);
      variable.assign = (value) => tf.tidy(() => assign(constraint.apply(value)));
      variable.assign(variable);
    }
    return weight;
  }

  /** A weight that starts at `value` everywhere. */
  protected addFilled(name: string, shape: number[], value: number, trainable: boolean) {
    const initializer = tfl.initializers.constant({value});
    return this.addWeight(name, shape, 'float32', initializer, undefined, trainable);
  }

  protected addPenalty(compute: () => tf.Scalar): void {
    const penalty = new Penalty(compute);
    this.penalties.push(penalty);
    this.addLoss(() => penalty.take());
    recoverDroppedPenalties();
  }

  override getConfig(): Config {
    const seed: Config = this.seed === null ? {} : {seed: this.seed};
    return {...super.getConfig(), ...seed, formatVersion: FORMAT_VERSION};
  }
}

let recovering = false;

/**
 * tf.js drops the losses of a model inside TimeDistributed, and of layers inside a user's layer.
 * A dropped KL would train silently to the wrong posterior, so models are made to add ours back.
 */
function recoverDroppedPenalties(): void {
  if (recovering) return;
  recovering = true;
  const stock = tfl.LayersModel.prototype.calculateLosses;
  tfl.LayersModel.prototype.calculateLosses = function (this: tfl.LayersModel) {
    const found = stock.call(this);
    const penalties = layersOfKind(this, BayesLayer).flatMap((layer) => layer.penalties);
    return [...found, ...penalties.filter((p) => !p.counted).map((p) => p.take())];
  };
}
