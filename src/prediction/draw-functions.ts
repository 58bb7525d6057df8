import * as tf from '@tensorflow/tfjs-core';
import {checkOptions, refuse} from '../core/options';
import {warner, type Warn, type WarningOptions} from '../core/warnings';
import {keepTensors} from '../tfjs/keep-tensors';
import {checkSameRows, inputPorts, shapeFor} from '../tfjs/model/feeds';
import {bindStages} from './draw/bind-stages';
import {plansOf} from './plan';
import type {Plan} from './plan/plan';
import {checkAlike, outputShape} from './read/members';
import {readRequest, type Request, type SampleOptions} from './read/request';
import {warnIfFixed} from './reduce/fixed-rows';
import type {ModelsOrPosteriors} from './weight-posterior';

export interface DrawFunctionsOptions
  extends Pick<SampleOptions, 'samples' | 'seed' | 'output'>, WarningOptions {}

/** Networks that were drawn from a posterior, and are held in memory until `dispose`. */
export interface DrawnFunctions {
  /**
   * The outputs `[draws, N, ...]` of all the networks, as `sample` gives them. It is synchronous and
   * differentiable in `x`. A model with several inputs takes a list.
   */
  apply(x: tf.Tensor | tf.Tensor[]): tf.Tensor;
  dispose(): void;
}

const WHERE = 'drawFunctions';
/** A gigabyte of float32. */
const MAX_WEIGHTS = 2 ** 28;

function bindWhole(plan: Plan, draws: number[]) {
  const stages = plan.stages(() => 1);
  return bindStages(stages, draws);
}

/** The values that one draw holds. For a posterior, only drawing can tell. */
function sizeOfDraw(plan: Plan): number {
  const {tensors} = keepTensors(() => bindWhole(plan, [0]));
  tf.dispose(tensors);
  return tensors.reduce((count, {size}) => count + size, 0);
}

/** Samples every draw of every member, and returns a function for each member. */
function bindMembers(request: Request, warn: Warn): ((xs: tf.Tensor[]) => tf.Tensor)[] {
  const plans = plansOf(request);
  const weights = request.samples * plans.reduce((count, plan) => count + sizeOfDraw(plan), 0);
  if (weights > MAX_WEIGHTS) {
    throw new Error(
      `${WHERE}: ${request.draws} draws would hold ${weights} weights, and the limit is ` +
        `${MAX_WEIGHTS}. Take fewer samples, or use bayes.sample, which holds a few at a time.`,
    );
  }
  warnIfFixed(request, plans, warn);
  const draws = [...Array(request.samples).keys()];
  return plans.map((plan) => {
    const run = bindWhole(plan, draws);
    return (xs) => run([plan.trunk(xs)]);
  });
}

/** The inputs in the shapes and types that the model takes. Their values are never read. */
function readTensors({members: [{model}]}: Request, x: tf.Tensor | tf.Tensor[]): tf.Tensor[] {
  const [given, ports] = [[x].flat(), inputPorts(model)];
  if (given.length !== ports.length || !given.every((one) => one instanceof tf.Tensor)) {
    refuse(WHERE, 'x', ports.length > 1 ? `a list of ${ports.length} tensors` : 'a tensor', x);
  }
  const xs = given.map((one, i) => {
    const shape = shapeFor(WHERE, ports.length > 1 ? `x[${i}]` : 'x', one.shape, ports[i]);
    const shaped = shape === one.shape ? one : tf.reshape(one, shape);
    return one.dtype === model.inputs[i].dtype ? shaped : tf.cast(shaped, model.inputs[i].dtype);
  });
  checkSameRows(WHERE, 'the parts of x', xs);
  return xs;
}

/**
 * Draws networks from the posterior once, to be applied many times: to serve single rows quickly, or
 * to optimise over the input. A seed gives the same draws as it does in `sample`.
 *
 * @example
 * const functions = bayes.drawFunctions(model, {samples: 100, seed: 1});
 * const outputs = functions.apply(tf.tensor([[0.5, 2]])); // [100, 1, outputs]
 * functions.dispose();
 */
export function drawFunctions(
  models: ModelsOrPosteriors,
  options: DrawFunctionsOptions = {},
): DrawnFunctions {
  checkOptions(WHERE, options, ['samples', 'seed', 'output', 'onWarning']);
  const request = readRequest(WHERE, models, options);
  checkAlike(WHERE, request.members, outputShape);
  const {value: members, tensors} = keepTensors(() => bindMembers(request, warner(WHERE, options)));
  let isDisposed = false;
  return {
    apply: (x) =>
      tf.tidy(() => {
        if (isDisposed) throw new Error(`${WHERE}: the functions have been disposed.`);
        const xs = readTensors(request, x);
        const outputs = members.map((member) => member(xs));
        const y = outputs.length > 1 ? tf.concat(outputs) : outputs[0];
        return tf.reshape(y, [request.draws, xs[0].shape[0], ...y.shape.slice(1)]);
      }),
    dispose() {
      isDisposed = true;
      tf.dispose(tensors);
    },
  };
}
