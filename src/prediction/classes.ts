import type * as tfl from '@tensorflow/tfjs-layers';
import type {Batches} from '../core/batches';
import {formatShape} from '../core/data';
import {checkChoice, refuse, show} from '../core/options';
import {rowSize, type Feeds} from '../tfjs/model/feeds';
import {graphOf} from '../tfjs/model/graph';
import {entropy, softmax} from '../core/math/special';
import {sumOf} from '../core/math/statistics';
import {Sampler, type MethodOption, type Models, type SampleOptions} from './sampler';

export interface PredictClassesOptions extends SampleOptions, MethodOption {
  /** What the model outputs. Default `'probabilities'`, from a softmax or one sigmoid. */
  outputs?: 'probabilities' | 'logits';
}

/** A classifier's prediction for N rows. Entropies are in nats. */
export interface ClassPrediction {
  /** [N][K], the mean over draws. One sigmoid output p gives [1 − p, p]. */
  probabilities: number[][];
  /** [N], the entropy of `probabilities`, and the sum of the two parts below. */
  entropy: number[];
  /** [N], the mean entropy of a draw: the row itself is ambiguous. */
  aleatoricEntropy: number[];
  /** [N], between the label and the weights: the draws disagree, and more data would help. */
  mutualInformation: number[];
}

const WHERE = 'predictClasses';
/** Loose enough for half precision. */
const SUM_TOLERANCE = 1e-2;
/**
 * A float32 sigmoid rounds to 1 beyond a logit of 17. This stands for what it then leaves to the
 * other class, as at a logit of 19. A 0 would score as a logit of 103, and mislead calibration.
 */
const SATURATED_REST = 2 ** -28;

function fromLogits(output: Float32Array): number[] {
  return softmax(output.length === 1 ? [0, output[0]] : output);
}

function fromProbabilities(output: Float32Array, row: number): number[] {
  const values =
    output.length === 1 ? [1 - output[0] || SATURATED_REST, output[0]] : Array.from(output);
  const total = sumOf(values, Number);
  if (Math.abs(total - 1) <= SUM_TOLERANCE && values.every((p) => p >= 0)) {
    return values.map((p) => p / total);
  }
  const shown = show(Array.from(output, (value) => Number(value.toPrecision(3))));
  throw new Error(
    `${WHERE}: the outputs for row ${row}, ${shown}, are not the probabilities of exclusive ` +
      "classes. Pass outputs: 'logits', or end the model in a softmax or one sigmoid. For " +
      'independent labels, use bayes.sample.',
  );
}

/** A second softmax would flatten the probabilities, and no value would show it. */
function checkGivesLogits(model: tfl.LayersModel): void {
  const {steps, outputs} = graphOf(model);
  const last = steps.find((step) => step.outputs.includes(outputs[0]))?.layer;
  const activation = last?.getClassName() === 'Softmax' ? 'softmax' : last?.getConfig().activation;
  if (activation === 'softmax' || activation === 'sigmoid') {
    refuse(WHERE, 'outputs', `'probabilities' for a model that ends in a ${activation}`, 'logits');
  }
}

/**
 * The class probabilities p̄ = (1/T) Σₜ pₜ of each row, and their entropy split as
 * H(p̄) = (1/T) Σₜ H(pₜ) + mutual information (Houlsby et al. 2011; Depeweg et al. 2018).
 * Memory does not grow with `samples`, and `x` may be an iterable of batches, as in `predict`.
 *
 * @example
 * const {probabilities, mutualInformation} = await bayes.predictClasses(model, x, {seed: 1});
 */
export async function predictClasses(
  models: Models,
  x: Feeds | Batches<Feeds>,
  options: PredictClassesOptions = {},
): Promise<ClassPrediction> {
  const sampler = new Sampler(WHERE, models, options, ['method', 'outputs']);
  const kinds = ['probabilities', 'logits'];
  const areLogits = checkChoice(WHERE, 'outputs', options.outputs ?? kinds[0], kinds) === 'logits';
  if (sampler.head) {
    throw new Error(`${WHERE}: the model ends in a gaussianHead, not in classes. Use predict.`);
  }
  const {shape} = sampler.members[0].outputs[0];
  if (shape.length > 2) {
    throw new Error(
      `${WHERE}: the outputs have shape ${formatShape(shape)}, not [rows, classes]. For a label ` +
        'at each step or pixel, use bayes.sample.',
    );
  }
  if (areLogits) sampler.members.forEach(checkGivesLogits);
  const read = areLogits ? fromLogits : fromProbabilities;

  const sums: number[][] = [];
  const entropySums: number[] = [];
  for await (const outputs of sampler.on(x)) {
    const width = rowSize(outputs);
    for (let n = 0, row = outputs.firstRow; n < outputs.shape[0]; n++, row++) {
      const drawn = read(outputs.values.subarray(n * width, (n + 1) * width), row);
      const sum = (sums[row] ??= drawn.map(() => 0));
      for (let k = 0; k < drawn.length; k++) sum[k] += drawn[k];
      entropySums[row] = (entropySums[row] ?? 0) + entropy(drawn);
    }
  }
  const probabilities = sums.map((sum) => sum.map((total) => total / sampler.draws));
  const total = probabilities.map(entropy);
  // Rounding must not make the mutual information negative.
  const aleatoricEntropy = entropySums.map((sum, n) => Math.min(sum / sampler.draws, total[n]));
  const mutualInformation = total.map((value, n) => value - aleatoricEntropy[n]);
  return {probabilities, entropy: total, aleatoricEntropy, mutualInformation};
}
