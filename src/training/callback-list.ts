import * as tfl from '@tensorflow/tfjs-layers';
import type {TrainingOptions} from './options';

type Instance = tfl.Callback | tfl.CustomCallback;

/** Stands in for the stock logger, which needs tfjs-node and prints before the logs are complete. */
function epochPrinter(epochs: number): tfl.CustomCallbackArgs {
  return {
    onEpochEnd: (epoch, logs = {}) => {
      const figures = Object.entries(logs).map(
        ([name, v]) => `${name}=${Number(v).toPrecision(4)}`,
      );
      console.log(`Epoch ${epoch + 1} / ${epochs}: ${figures.join(' ')}`);
    },
  };
}

/** Hands what `callback` throws during a step to `fail`, since the stock loop would leak the batch. */
function guarded(callback: Instance, fail: (reason: unknown) => void): Instance {
  return new Proxy(callback, {
    get(target, key) {
      const member = Reflect.get(target, key);
      if (typeof member !== 'function') return member;
      if (key !== 'onBatchBegin' && key !== 'onBatchEnd') return member.bind(target);
      return async (...args: unknown[]) => {
        try {
          await member.apply(target, args);
        } catch (reason) {
          fail(reason);
        }
      };
    },
  });
}

/** The user's callbacks, all as instances, since tf.js cannot mix those with plain objects. */
export function callbackList(
  options: TrainingOptions,
  fail: (reason: unknown) => void,
): Instance[] {
  const {callbacks, verbose, epochs = 1, yieldEvery} = options;
  return [callbacks ?? [], verbose ? epochPrinter(epochs) : []]
    .flat()
    .map((entry) => ('setModel' in entry ? entry : new tfl.CustomCallback(entry, yieldEvery)))
    .map((callback) => guarded(callback, fail));
}
