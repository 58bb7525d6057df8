// Scores sequential beside one round of npe and of nle, all with 1,000 simulations.
//
//   npx tsx bench/sbibm/sequential.ts DATA_DIR TASK [METHOD ...]
import {join} from 'node:path';
import {useBackend} from 'tfjs-bayes/node';
import * as sbi from 'tfjs-bayes/sbi';
import {readCases} from './cases';
import {tasks, type Task} from './tasks';

const [BUDGET, DRAWS] = [{count: 1000, seed: 1}, 2000];

const oneRound =
  (fit: typeof sbi.npe | typeof sbi.nle) =>
  async ({prior, simulator}: Task) =>
    fit(prior, await sbi.simulate(prior, simulator, BUDGET), {seed: BUDGET.seed});

const METHODS: Record<string, (task: Task, x: number[]) => Promise<sbi.Posterior>> = {
  npe: oneRound(sbi.npe),
  sequential: ({prior, simulator}, x) => sbi.sequential(prior, simulator, x, BUDGET),
  nle: oneRound(sbi.nle),
  'sequential-npe': ({prior, simulator}, x) =>
    sbi.sequential(prior, simulator, x, {...BUDGET, method: 'npe'}),
};

async function main([directory, name, ...methods]: string[]): Promise<void> {
  if (!Object.hasOwn(tasks, name) || !methods.every((method) => Object.hasOwn(METHODS, method))) {
    throw new Error(
      `Give DATA_DIR, one of ${Object.keys(tasks)}, and any of ${Object.keys(METHODS)}.`,
    );
  }
  const cases = await readCases(join(directory, name), tasks[name], DRAWS);
  await useBackend('wasm');
  for (const method of methods.length > 0 ? methods : Object.keys(METHODS)) {
    let posterior: sbi.Posterior | undefined;
    for (const {observation, x, reference} of cases) {
      if (!posterior || method.startsWith('sequential'))
        posterior = await METHODS[method](tasks[name], x);
      const samples = await posterior.sample(x, {count: DRAWS, seed: 1});
      const score = await sbi.c2st(reference, samples, {seed: 1});
      console.log(`${name} ${method}, observation ${observation}: C2ST ${score.toFixed(3)}`);
    }
  }
}

main(process.argv.slice(2)).catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
