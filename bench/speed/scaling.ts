import type {Case, Reply, Request} from './cases';
import {Runner} from './runner';

/** The VGG on small maps, so that thousands of draws and steps take seconds. */
const SMALL_VGG: Case = {
  name: 'vgg32',
  network: 'vgg',
  size: 32,
  batch: 8,
  steps: 400,
  rows: 8,
  draws: 25,
};
const STREAMED_ROWS = 1000;

/** The replies of one fresh process. */
async function run(backend: string, requests: Request[]): Promise<Reply[]> {
  const runner = Runner.ours(SMALL_VGG, backend);
  try {
    const replies = [];
    for (const request of requests) replies.push(await runner.ask(request));
    return replies;
  } finally {
    await runner.close();
  }
}

const tenths = (value: number) => Number(value.toFixed(1));

/** How time and memory grow with the draws, the rows and the training steps. */
export async function scaling(backend: string) {
  const {rows, draws, steps} = SMALL_VGG;
  const drawing = (draws: number): Request => ({task: 'predict', rows, draws});
  const streaming = (rows: number): Request => ({task: 'predict', rows, draws: 2, streamed: true});
  const training: Request = {task: 'train', method: 'flipout', steps};
  // In each list, the requests that are skipped warm the process up.
  const [, , , few, some, many] = await run(
    backend,
    [1, 1, 1, 1, 10, 100].map((n) => drawing(n * draws)),
  );
  const [, short, long] = await run(
    backend,
    [1, 1, 10].map((n) => streaming(n * STREAMED_ROWS)),
  );
  const resident = (await run(backend, new Array(5).fill(training))).map(
    (reply) => reply.residentMb,
  );
  const megabytes = (...values: number[]) => values.map(Math.round).join(', ');
  return {
    'time for 2,500 draws / time for 250': tenths((10 * many.ms) / some.ms),
    'peak MB after 25, 250 and 2,500 draws': megabytes(few.peakMb, some.peakMb, many.peakMb),
    'time for 10,000 streamed maps / time for 1,000': tenths(long.ms / short.ms),
    'peak MB after 1,000 and 10,000 streamed maps': megabytes(short.peakMb, long.peakMb),
    'resident MB every 400 steps, to 2,000': megabytes(...resident),
  };
}
