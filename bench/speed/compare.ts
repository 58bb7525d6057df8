import {median} from 'd3-array';
import type {Case, Method, Request} from './cases';
import {Runner} from './runner';

type Job = Method | 'predict';
const PEER_JOBS: Job[] = ['flipout', 'predict'];
const OUR_JOBS: Job[] = [...PEER_JOBS, 'reparam', 'plain'];

function requestFor({steps, rows, draws}: Case, job: Job): Request {
  return job === 'predict' ? {task: 'predict', rows, draws} : {task: 'train', method: job, steps};
}

const round = (value: number) => Number(value.toPrecision(3));

/** The median over the rounds of a / b, each pair having been timed moments apart. */
const ratio = (a: number[], b: number[]) => round(median(a, (value, i) => value / b[i])!);

export interface Comparison {
  backends: string[];
  python?: string;
  rounds: number;
}

/** Times a case on each engine in turn, round after round, and returns a table. */
export async function compare(spec: Case, {backends, python, rounds}: Comparison) {
  const runners = backends.map((backend) => Runner.ours(spec, backend));
  if (python) runners.unshift(Runner.peer(spec, python));
  const engines = runners.map((runner) => ({
    runner,
    jobs: runner.name === 'TFP' ? PEER_JOBS : OUR_JOBS,
    times: {flipout: [], predict: [], reparam: [], plain: []} as Record<Job, number[]>,
    peakMb: 0,
  }));
  try {
    // Two rounds warm up compilers and allocators, and are not counted.
    for (let count = -2; count < rounds; count++) {
      for (const job of OUR_JOBS) {
        for (const engine of engines.filter(({jobs}) => jobs.includes(job))) {
          const {ms, peakMb} = await engine.runner.ask(requestFor(spec, job));
          if (count >= 0) engine.times[job].push(ms);
          engine.peakMb = peakMb;
        }
      }
    }
  } finally {
    await Promise.all(runners.map((runner) => runner.close()));
  }

  const peer = python ? engines[0].times : undefined;
  const rows = engines.map(({runner, times, peakMb}) => [
    runner.name,
    {
      'step ms': round(median(times.flipout)!),
      'draw ms': round(median(times.predict)!),
      'peak MB': Math.round(peakMb),
      ...(peer && {
        'step speed': ratio(peer.flipout, times.flipout),
        'draw speed': ratio(peer.predict, times.predict),
      }),
      ...(times !== peer && {
        'flipout/plain': ratio(times.flipout, times.plain),
        'reparam/plain': ratio(times.reparam, times.plain),
      }),
    },
  ]);
  return Object.fromEntries(rows);
}
