// Table III.
import {pairs} from 'd3-array';
import {PRIOR} from '../../../sky/cosmology';
import {TABLE_III} from '../../paper';
import {nameOf, phraseOf, planOf, SHARES, type Run} from '../../plan';
import type {Results} from '../../results';
import {beside, count, fixed, list, percent, sentences} from '../format';
import {exactStd, PAPER_SKY} from '../limits';
import {calibratedPart, PARTS} from '../measures';
import {outcomeOf, type Section} from '../section';
import {allowance} from '../statistics';

type Parts = (typeof TABLE_III)[number];

function onTrend(run: Run, ours: Parts, theirs: Parts): string {
  const ratios = (parts: Parts, column: number) =>
    PARTS.map((part) => fixed(parts[part].at(column)! / parts[part][0], 2)).join(' and ');
  return sentences([
    `With the fewest maps, the epistemic and aleatoric parts of ${phraseOf(run)} are ${ratios(ours, -1)} times those with all, and the paper’s are ${ratios(theirs, -1)} times.`,
    `With ${100 * SHARES.at(-2)!}%, ours are ${ratios(ours, -2)} times, and the paper’s ${ratios(theirs, -2)}.`,
    pairs(ours.epistemic).some(([more, fewer]) => fewer < more) &&
      'Unlike the paper’s, our epistemic part does not grow with every cut in the maps.',
  ]);
}

function onLevels([dropout, flipout]: Parts[]): string {
  const reversed = [dropout, flipout].flatMap(({aleatoric, epistemic}) =>
    aleatoric.filter((value, i) => value > epistemic[i]),
  ).length;
  const floor = Math.hypot(...exactStd(PAPER_SKY)) / Math.sqrt(PRIOR.length);
  return sentences([
    flipout.epistemic[0] > dropout.epistemic[0] &&
      'With all the maps, our Flipout has the larger epistemic part, and the paper’s has the smaller.',
    reversed > 0 &&
      `In ${reversed} of our ${2 * SHARES.length} runs the aleatoric part is the larger, and in none of the paper’s.`,
    `The sky’s own randomness gives the paper’s map of Table V an aleatoric part of ${floor.toPrecision(2)} on our terms, ` +
      `or ${(floor ** 2).toPrecision(2)} as a variance. The paper’s aleatoric parts with all the maps are below both, so we cannot tell what they measure.`,
  ]);
}

function onCalibration(results: Results, run: Run): string | false {
  const misses = outcomeOf(results, run)
    .calibrated.coverage.slice(0, 2)
    .filter(({level, observed}) => Math.abs(observed - level) > allowance(results.preset, level))
    .map(({level, observed}) => `${percent(observed)}% in its ${percent(level)}% region`);
  return (
    misses.length > 0 &&
    `Even after calibration, ${phraseOf(run)} with ${100 * run.share}% of the maps covers ${list(misses)}, which is over three standard errors off.`
  );
}

export function bySize(results: Results): Section {
  const {sizes} = planOf(results.preset);
  const outcomes = sizes.map((runs) => runs.map((run) => outcomeOf(results, run)));
  const ours = outcomes.map((row): Parts => ({
    epistemic: row.map((outcome) => calibratedPart(outcome, 'epistemic')),
    aleatoric: row.map((outcome) => calibratedPart(outcome, 'aleatoric')),
  }));
  const rows = sizes.flatMap(([run], k) => [
    ...PARTS.map((part) => [
      `${nameOf(run)}: ${part}`,
      ...ours[k][part].map((value, i) =>
        beside(value.toPrecision(2), TABLE_III[k][part][i].toFixed(3)),
      ),
    ]),
    [`${nameOf(run)}: s`, ...outcomes[k].map(({scale}) => fixed(scale, 2))],
  ]);
  const {study} = results.preset;
  return {
    title: 'Table III: the two kinds of uncertainty against the share of training maps',
    text: [
      sentences([
        'Ours is the root mean variance over test maps and scaled parameters, after calibration, which multiplies both parts by √s.',
        study && `The shares are of ${count(study.sweepMaps)} maps.`,
        'The paper does not say how it averages, so compare the trends alone.',
        'It calls its own last column anomalous, and puts that down to overfitting.',
      ]),
      ...sizes.map(([run], k) => onTrend(run, ours[k], TABLE_III[k])),
      onLevels(ours),
      sentences(sizes.flat().map((run) => onCalibration(results, run))),
    ],
    table: [['', ...SHARES.map((share) => `${100 * share}%`)], ...rows],
  };
}
