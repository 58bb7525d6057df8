import {fork} from 'node:child_process';
import {on} from 'node:events';
import {join} from 'node:path';
import type {BatchRequest, CutOutBatch} from './cut-outs';

/** Batches that are being simulated while the network works on one. */
const AHEAD = 4;

/** Simulates the batches in another process, which ends when the caller stops reading. */
export async function* simulateInBackground(requests: BatchRequest[]): AsyncGenerator<CutOutBatch> {
  const child = fork(join(__dirname, 'simulator-process.ts'), {
    execArgv: ['--import', 'tsx'],
    cwd: join(__dirname, '../../..'),
    serialization: 'advanced',
  });
  const replies = on(child, 'message', {close: ['exit']});
  try {
    for (const request of requests.slice(0, AHEAD)) child.send(request);
    for (let index = 0; index < requests.length; index++) {
      const {done, value} = await replies.next();
      if (done) throw new Error('The process that simulates the maps has stopped.');
      const [{batch, error}] = value;
      if (error) throw error;
      if (index + AHEAD < requests.length) child.send(requests[index + AHEAD]);
      yield batch;
    }
  } finally {
    child.kill();
  }
}
