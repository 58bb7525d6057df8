import {setTimeout as sleep} from 'node:timers/promises';
import {median} from 'd3-array';
import type {Case, Method, Reply, Request} from './cases';
import {flopsPerRow} from './models';
import {Runner, type Peer} from './runner';

/** `overhead` is the time of a Bayesian step over that of the same network with tf.js's layers. */
export const TASKS = ['step', 'predict', 'overhead'];

type Job = Method | 'predict';

/** Rounds that warm up compilers and allocators, and are not counted. */
const WARM_UP = 2;
/** OpenMP's threads go on spinning for 200 ms, which must not count against the next engine. */
const SETTLING_MS = 250;

function requestFor({steps, rows, draws}: Case, job: Job): Request {
  return job === 'predict' ? {task: 'predict', rows, draws} : {task: 'train', method: job, steps};
}

const round = (value: number) => Number(value.toPrecision(3));
const medianMs = (replies: Reply[]) => median(replies, ({ms}) => ms)!;

/** The median over the rounds of a / b, each pair having been timed moments apart. */
const ratio = (a: Reply[], b: Reply[]) => round(median(a, ({ms}, i) => ms / b[i].ms)!);

/** Gives the runners turns, round after round, and returns each one's replies for each job. */
async function takeTurns(spec: Case, runners: Runner[], jobs: Job[], rounds: number) {
  const replies = runners.map(
    () => ({flipout: [], predict: [], reparam: [], plain: []}) as Record<Job, Reply[]>,
  );
  for (let count = -WARM_UP; count < rounds && jobs.length > 0; count++) {
    for (const [i, runner] of runners.entries()) {
      for (const job of jobs) {
        const reply = await runner.ask(requestFor(spec, job));
        if (count >= 0) replies[i][job].push(reply);
      }
      if (runners.length > 1) await sleep(SETTLING_MS);
    }
  }
  return replies;
}

export interface Comparison {
  backends: string[];
  /** Speeds are relative to the first. */
  peers: Peer[];
  tasks: string[];
  rounds: number;
}

/** Times a case on each engine, and returns a table. */
export async function compare(spec: Case, {backends, peers, tasks, rounds}: Comparison) {
  const flops = flopsPerRow(spec);
  const timings = [
    {task: 'step', job: 'flipout' as const, count: 1, work: flops.step * spec.batch},
    {task: 'predict', job: 'predict' as const, count: spec.draws, work: flops.draw * spec.rows},
  ].filter(({task}) => tasks.includes(task));
  const ours = backends.map((backend) => Runner.ours(spec, backend));
  const all = [...peers.map((peer) => Runner.peer(spec, peer)), ...ours];
  const table: Record<string, Record<string, unknown>> = {};
  try {
    const replies = await takeTurns(
      spec,
      all,
      timings.map(({job}) => job),
      rounds,
    );
    all.forEach(({name}, i) => {
      const row = (table[name] ??= {});
      for (const {task, job, count, work} of timings) {
        const [own, ms] = [replies[i][job], medianMs(replies[i][job])];
        row.version = own[0].version;
        row['peak MB'] = Math.round(own[rounds - 1].peakMb);
        row[`${task} ms`] = round(count * ms);
        row[`${task} GFLOP/s`] = round(work / ms / 1e6);
        if (peers.length > 0) row[`${task} speed`] = ratio(replies[0][job], own);
      }
    });
    // These come last, so that the other models do not count towards the peak memory.
    for (const runner of tasks.includes('overhead') ? ours : []) {
      const [{flipout, reparam, plain}] = await takeTurns(
        spec,
        [runner],
        ['flipout', 'reparam', 'plain'],
        rounds,
      );
      table[runner.name]['flipout/plain'] = ratio(flipout, plain);
      table[runner.name]['reparam/plain'] = ratio(reparam, plain);
    }
  } finally {
    await Promise.all(all.map((runner) => runner.close()));
  }
  return table;
}
