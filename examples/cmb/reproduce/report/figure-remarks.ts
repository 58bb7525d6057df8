// What the paper reads from its figures, beside what ours show.
import {least} from 'd3-array';
import {LEVELS} from '../../scores';
import {cell, CELLS, NETWORKS, phraseOf, planOf, type Network, type Run} from '../plan';
import type {Results} from '../results';
import {fixed, fromTo, knobOf, list, sentences} from './format';
import {NLL, rawCoverage} from './measures';
import {outcomeOf} from './section';
import {coverageError} from './statistics';

/** Fig. 4. */
export function onReliability(results: Results): string {
  const near = 2 * coverageError([results.preset.held.test]);
  const missOf = (run: Run) => rawCoverage(outcomeOf(results, run)) - LEVELS[0];
  function those(are: string, test: (miss: number) => boolean) {
    const names = CELLS.filter((run) => test(missOf(run))).map(phraseOf);
    return names.length > 0 && `They are ${are} for ${list(names)}.`;
  }
  return sentences([
    'Before calibration, the paper’s regions are too wide for every VGG, and too narrow for Dropout and Flipout on AlexNet.',
    'Ours are judged at 1σ.',
    those('too wide', (miss) => miss > near),
    those('too narrow', (miss) => miss < -near),
    those('within sampling error', (miss) => Math.abs(miss) <= near),
  ]);
}

/** Figs. 6 and 7. */
export function onBestRates(results: Results): string {
  const {alexnetDropout, vggDropout} = planOf(results.preset).sweeps;
  const bestBy = (nll: (run: Run) => number) =>
    [alexnetDropout, vggDropout].map((sweep) => knobOf(least(sweep, nll)!)).join(' and ');
  const before = bestBy((run) => outcomeOf(results, run).uncalibrated.nll);
  const after = bestBy((run) => NLL.of(outcomeOf(results, run)));
  return (
    'The paper’s best drop rates are 10% on AlexNet and 1% on VGG. ' +
    `By the NLL on the test maps, ours are ${before} before calibration, and ${after} after it.`
  );
}

/** Figs. 6, 7, 9 and 10. */
export function onGaps(results: Results): string {
  const {sweeps} = planOf(results.preset);
  function gapOf(sweep: Run[]) {
    const run = least(sweep, ({knob}) => knob)!;
    const {nll, val_nll} = outcomeOf(results, run).history;
    const gap = (val_nll.at(-1) ?? Infinity) - nll.at(-1)!;
    return `${Number.isFinite(gap) ? fixed(gap, 2) : 'too large to store'} for ${phraseOf(run)}`;
  }
  const gaps = [sweeps.alexnetDropout, sweeps.vggDropout, sweeps.alexnetFlipout, sweeps.vggFlipout];
  return (
    'The paper finds the gap between validation and training much smaller on VGG than on AlexNet. ' +
    `At the least rate or penalty, our last gap in NLL is ${list(gaps.map(gapOf))}.`
  );
}

/** Fig. 14. */
export function onScales(results: Results): string {
  const ends = (Object.keys(NETWORKS) as Network[]).map((network) => {
    const layers = Object.entries(outcomeOf(results, cell(network, 'flipout')).history)
      .filter(([name]) => name.startsWith('sigma'))
      .map(([, sigmas]) => sigmas);
    const factors = layers.map((sigmas) => sigmas.at(-1)! / sigmas[0]);
    const largest = Math.max(...layers.map((sigmas) => sigmas.at(-1)!));
    const remark = `In our ${NETWORKS[network]} it changes by a factor of ${fromTo(factors, 1)}, and ends at ${largest.toPrecision(2)} at most.`;
    return {largest, remark};
  });
  const [vgg, alexnet] = ends;
  return sentences([
    'In the paper the posterior’s σ ends small in AlexNet with no penalty, and grows large in VGG.',
    ...ends.map(({remark}) => remark),
    vgg.largest < 2 * alexnet.largest && 'So our two networks do not show the paper’s contrast.',
  ]);
}
