import {show} from '../../core/options';
import {MIN_ROWS} from '../flows/fit';
import {readPairs, type Pairs, type SimulationData} from '../data/input';
import {checkPrior, type Prior} from '../priors';
import {Support} from '../support';
import type {Warn} from '../../core/warnings';

export async function readTrainingData(
  where: string,
  prior: Prior,
  data: SimulationData,
  warn: Warn,
): Promise<{pairs: Pairs; support: Support}> {
  const support = new Support(where, prior?.bounds, checkPrior(where, prior));
  const pairs = await readPairs(where, data, warn);
  const [rows, width] = pairs.theta.shape;
  if (width !== support.dimensions) {
    throw new Error(
      `${where}: the prior has ${support.dimensions} parameters, but theta has ${width} columns.`,
    );
  }
  if (rows < MIN_ROWS) {
    throw new Error(
      `${where}: training needs at least ${MIN_ROWS} usable simulations, got ${rows}.`,
    );
  }
  return {pairs, support};
}

export function reportIgnored(
  where: string,
  ignored: number[],
  of: number,
  why: string,
  warn: Warn,
) {
  if (ignored.length === of) {
    throw new Error(
      `${where}: the features of x are the same in every simulation, so they say nothing about ` +
        'theta. Check that the simulator uses its arguments.',
    );
  }
  if (ignored.length === 0) return;
  const which = ignored.length > 8 ? `${ignored.length} features` : `features ${show(ignored)}`;
  warn(`${which} of x are ${why}, and are ignored.`);
}
