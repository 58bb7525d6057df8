// Trains off the page's thread, so that clicks are never kept waiting.
import * as tf from '@tensorflow/tfjs';
import {setThreadsCount, setWasmPaths} from '@tensorflow/tfjs-backend-wasm';
import plain from '@tensorflow/tfjs-backend-wasm/dist/tfjs-backend-wasm.wasm?url';
import simd from '@tensorflow/tfjs-backend-wasm/dist/tfjs-backend-wasm-simd.wasm?url';
import threaded from '@tensorflow/tfjs-backend-wasm/dist/tfjs-backend-wasm-threaded-simd.wasm?url';
import * as bayes from 'tfjs-bayes';
import {GRID, type Fit, type Task, type Update} from './messages';
import {buildModel, PRIOR_STD, schedules, STEPS} from './model';

const STEPS_PER_FRAME = 40;

const post = (update: Update) => postMessage(update);

async function startBackend(): Promise<void> {
  setThreadsCount(1);
  setWasmPaths({
    'tfjs-backend-wasm.wasm': plain,
    'tfjs-backend-wasm-simd.wasm': simd,
    'tfjs-backend-wasm-threaded-simd.wasm': threaded,
  });
  if (!(await tf.setBackend('wasm'))) throw new Error('WebAssembly did not load.');
  bayes.accelerate();
}

async function predict(models: bayes.ModelsOrPosteriors, signal: AbortSignal): Promise<Fit> {
  const p = await bayes.predict(models, GRID, {samples: 100, seed: 2, signal});
  const [mean, total, aleatoric, epistemic] = [p.mean, p.std, p.aleatoricStd, p.epistemicStd].map(
    (rows) => rows.flat(),
  );
  return {mean, total, aleatoric, epistemic};
}

async function predictByLaplace(
  model: tf.LayersModel,
  x: number[],
  y: number[],
  signal: AbortSignal,
) {
  let warning: string | undefined;
  const onWarning = (message: string) => (warning = message);
  const posterior = await bayes.laplace(model, x, y, {priorStd: PRIOR_STD, signal, onWarning});
  return {fit: await predict(posterior, signal).finally(() => posterior.dispose()), warning};
}

async function train({id, method, points}: Task, signal: AbortSignal): Promise<void> {
  if (points.length === 0) return post({id, status: 'Add a point.'});
  const x = points.map(([at]) => at);
  const y = points.map(([, height]) => height);
  const model = buildModel(method);
  try {
    for (let step = 0; step < STEPS; step += STEPS_PER_FRAME) {
      const epochs = step + STEPS_PER_FRAME;
      await bayes.fit(model, x, y, {
        initialEpoch: step,
        epochs,
        batchSize: x.length,
        callbacks: schedules(method),
        seed: 1,
        signal,
      });
      const result =
        method === 'laplace'
          ? await predictByLaplace(model, x, y, signal)
          : {fit: await predict(model, signal)};
      const count = x.length === 1 ? '1 point' : `${x.length} points`;
      const state = epochs < STEPS ? `step ${epochs} of ${STEPS}` : 'trained';
      post({id, status: `${count}, ${state} on ${tf.getBackend()}`, ...result});
      await new Promise((resolve) => setTimeout(resolve)); // Lets the next task in.
    }
  } finally {
    model.optimizer.dispose();
    model.dispose();
  }
}

// After a failed start the queue never moves, so no task runs on some other backend.
let queue = new Promise<void>((resolve) =>
  startBackend().then(resolve, (error: Error) =>
    post({id: 0, status: error.message, failedToStart: true}),
  ),
);
let current = new AbortController();

onmessage = ({data: task}: MessageEvent<Task>) => {
  current.abort();
  const {signal} = (current = new AbortController());
  queue = queue
    .then(() => train(task, signal))
    .catch((error: Error) => {
      if (!signal.aborted) post({id: task.id, status: error.message});
    });
};
