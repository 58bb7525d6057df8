// An optimizer's private state. `getWeights` and `setWeights` will not do: Adamax lacks them, and Adam's
// works out β₁ᵗ and β₂ᵗ afresh, with other rounding than a run has.
import * as tf from '@tensorflow/tfjs-core';

interface Slot {
  originalName: string;
  variable: tf.Variable;
}

export interface OptimizerState {
  className: string;
  config: tf.serialization.ConfigDict;
  iterations: number;
  /** By field: one array for a variable of its own, or one for each variable that it trains. */
  fields: Record<string, Float32Array[]>;
}

export const learningRateOf = (optimizer: tf.Optimizer): number | undefined =>
  Reflect.get(optimizer, 'learningRate');

export function setLearningRate(optimizer: tf.Optimizer, rate: number): void {
  // SGD and momentum keep the rate in a tensor as well.
  if ('setLearningRate' in optimizer) (optimizer as tf.SGDOptimizer).setLearningRate(rate);
  else Reflect.set(optimizer, 'learningRate', rate);
}

function variablesIn(field: unknown): tf.Variable[] {
  if (field instanceof tf.Variable) return [field];
  return Array.isArray(field) ? field.flatMap((slot?: Slot) => slot?.variable ?? []) : [];
}

export async function readOptimizer(optimizer: tf.Optimizer): Promise<OptimizerState> {
  const settings = {
    className: optimizer.getClassName(),
    config: optimizer.getConfig(),
    iterations: optimizer.iterations,
  };
  const entries = Object.entries(optimizer)
    .filter(([, field]) => field instanceof tf.Variable || Array.isArray(field))
    .map(async ([name, field]) => {
      const values = await Promise.all(variablesIn(field).map((one) => one.data<'float32'>()));
      return [name, values] as const;
    });
  return {...settings, fields: Object.fromEntries(await Promise.all(entries))};
}

/** Why `state` does not suit `optimizer` and the `variables` that it trains, if it does not. */
export function optimizerMismatch(
  optimizer: tf.Optimizer,
  variables: tf.Variable[],
  {className, config, fields}: OptimizerState,
): string | undefined {
  if (className !== optimizer.getClassName()) {
    return `its optimizer is ${className}, and the model's is ${optimizer.getClassName()}`;
  }
  // A schedule moves the rate, and the default epsilon depends on the backend.
  const changed = Object.entries(optimizer.getConfig()).find(
    ([key, value]) => key !== 'learningRate' && key !== 'epsilon' && value !== config[key],
  );
  if (changed) {
    const [key, value] = changed;
    return `its optimizer's ${key} is ${config[key]}, and the model's is ${value}`;
  }
  const fits = Object.entries(fields).every(([name, values]) => {
    const field = Reflect.get(optimizer, name);
    const wanted = field instanceof tf.Variable ? [field] : variables;
    return (
      values.length === 0 || `${values.map((v) => v.length)}` === `${wanted.map((v) => v.size)}`
    );
  });
  return fits ? undefined : 'its optimizer trained other weights: freeze the same layers as then';
}

export function writeOptimizer(
  optimizer: tf.Optimizer,
  variables: tf.Variable[],
  {config, iterations, fields}: OptimizerState,
): void {
  tf.tidy(() => {
    for (const [name, values] of Object.entries(fields)) {
      const field = Reflect.get(optimizer, name);
      if (field instanceof tf.Variable) {
        field.assign(tf.tensor(values[0], field.shape));
        continue;
      }
      tf.dispose(variablesIn(field));
      const slots = values.map((one, i): Slot => {
        const variable = tf.variable(tf.tensor(one, variables[i].shape), false);
        return {originalName: `${variables[i].name}/${name}`, variable};
      });
      Reflect.set(optimizer, name, slots);
    }
  });
  Reflect.set(optimizer, 'iterations_', iterations);
  if (typeof config.learningRate === 'number') setLearningRate(optimizer, config.learningRate);
}
