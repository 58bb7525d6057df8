// Trains off the page's thread, so that clicks are never kept waiting.
import * as tf from '@tensorflow/tfjs';
import {setThreadsCount, setWasmPaths} from '@tensorflow/tfjs-backend-wasm';
import plain from '@tensorflow/tfjs-backend-wasm/dist/tfjs-backend-wasm.wasm?url';
import simd from '@tensorflow/tfjs-backend-wasm/dist/tfjs-backend-wasm-simd.wasm?url';
import threaded from '@tensorflow/tfjs-backend-wasm/dist/tfjs-backend-wasm-threaded-simd.wasm?url';
import * as bayes from 'tfjs-bayes';
import {GRID, type Task, type Update} from './messages';
import {buildModel, decay, featuresOf, STEPS} from './model';

const STEPS_PER_FRAME = 20;

const post = (update: Update) => postMessage(update);

async function startBackend(): Promise<void> {
  setThreadsCount(1);
  setWasmPaths({
    'tfjs-backend-wasm.wasm': plain,
    'tfjs-backend-wasm-simd.wasm': simd,
    'tfjs-backend-wasm-threaded-simd.wasm': threaded,
  });
  await tf.setBackend('wasm');
  bayes.accelerate();
}

async function train({id, method, points}: Task, signal: AbortSignal): Promise<void> {
  if (points.length === 0) return post({id, status: 'Add a point.'});
  const x = points.map(([at]) => featuresOf(at));
  const y = points.map(([, height]) => height);
  const model = buildModel(method);
  try {
    for (let step = 0; step < STEPS; step += STEPS_PER_FRAME) {
      const epochs = step + STEPS_PER_FRAME;
      await bayes.fit(model, x, y, {
        initialEpoch: step,
        epochs,
        batchSize: x.length,
        callbacks: decay(),
        seed: 1,
        signal,
      });
      const p = await bayes.predict(model, GRID.map(featuresOf), {samples: 60, seed: 2, signal});
      const [mean, total, aleatoric, epistemic] = [
        p.mean,
        p.std,
        p.aleatoricStd,
        p.epistemicStd,
      ].map((rows) => rows.flat());
      const state = epochs < STEPS ? `step ${epochs} of ${STEPS}` : 'trained';
      post({
        id,
        status: `${x.length} points, ${state} on ${tf.getBackend()}`,
        fit: {mean, total, aleatoric, epistemic},
      });
      await new Promise((resolve) => setTimeout(resolve)); // Lets the next task in.
    }
  } finally {
    model.optimizer.dispose();
    model.dispose();
  }
}

let queue = startBackend();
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
