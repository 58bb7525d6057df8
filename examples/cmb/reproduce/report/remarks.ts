// Sentences on where a table disagrees with the paper's, or with what it should hold.
import {greatest} from 'd3-array';
import {unitOf} from '../../report';
import {LEVELS} from '../../scores';
import {PRIOR, scaledValues, widen} from '../../sky/cosmology';
import {fisherStd} from '../../sky/fisher';
import {FlatSky} from '../../sky/flat-sky';
import {FIELD, SIZE} from '../../sky/instrument';
import * as paper from '../paper';
import {nameOf, phraseOf, SIZES, type Run} from '../plan';
import type {Results} from '../results';
import {posteriorOf} from './example';
import {fixed, outcomeOf} from './section';

/** Standard deviations to a 95% limit. */
const LIMIT = 1.96;
/** A width within this factor of another agrees with it. */
const SAME_WIDTH = 1.25;
const UNITS = PRIOR.map((parameter) => unitOf(parameter).unit);

const exactStd = () => fisherStd(new FlatSky(SIZE, FIELD), scaledValues(paper.EXAMPLE));

/** Half the width of the paper's 95% interval, in physical units. */
function paperHalfWidth(run: Run, i: number): number {
  const [, above, below] = paper.INTERVALS[nameOf(run)][i].split(/ [+−]/).map(Number);
  return (UNITS[i] * (above + below)) / 2;
}

export function onIntervals(results: Results, runs: Run[]): string {
  const exact = widen(exactStd()).map((std) => LIMIT * std);
  const sentences = PRIOR.flatMap(({symbol}, i) => {
    const ratios = runs.map(
      (run) =>
        (LIMIT * Math.sqrt(posteriorOf(results, run).covariance[i][i])) / paperHalfWidth(run, i),
    );
    const [low, high] = [Math.min(...ratios), Math.max(...ratios)];
    const tooNarrow = runs.filter((run) => paperHalfWidth(run, i) < exact[i]).map(phraseOf);
    return [
      (low < 1 / SAME_WIDTH || high > SAME_WIDTH) &&
        `Our intervals for ${symbol} are ${[...new Set([fixed(low, 2), fixed(high, 2)])].join(' to ')} times as wide as the paper’s.`,
      tooNarrow.length > 0 &&
        `The paper’s interval for ${symbol} is narrower than the exact posterior’s, which is ` +
          `±${(exact[i] / UNITS[i]).toPrecision(2)} by the Fisher information, for ${tooNarrow.join(', ')}.`,
    ];
  });
  return sentences.filter(Boolean).join(' ');
}

export function onParts(results: Results): string {
  const outcomes = SIZES.flat().map((run) => outcomeOf(results, run));
  const reversed = outcomes.filter(({aleatoric, epistemic}) => aleatoric > epistemic).length;
  if (reversed === 0) return '';
  const floor = Math.hypot(...exactStd()) / Math.sqrt(PRIOR.length);
  return (
    `In ${reversed} of our ${outcomes.length} runs the aleatoric part is the larger, and in none of the paper’s. ` +
    `The sky’s own randomness gives the map of Table V an aleatoric part of ${floor.toPrecision(2)} on our terms, ` +
    'so the paper’s cannot be standard deviations of the scaled parameters. They may be variances.'
  );
}

/** @param coverage is [run][parameter][level]. */
export function onMarginals(coverage: number[][][], maps: number): string {
  const error = Math.sqrt((LEVELS[0] * (1 - LEVELS[0])) / maps);
  const misses = PRIOR.flatMap(({symbol}, i) => {
    const worst = greatest(coverage, (run) => Math.abs(run[i][0] - LEVELS[0]))![i][0];
    return Math.abs(worst - LEVELS[0]) > 3 * error ? `${fixed(100 * worst, 1)}% for ${symbol}` : [];
  });
  if (misses.length === 0) return '';
  return (
    `At 1σ, coverage misses by over three standard errors, and is at worst ${misses.join(', ')}. ` +
    'One factor scales the whole covariance, so it cannot narrow one parameter and widen another.'
  );
}

/** On sweeps whose every setting gives regions that are too wide, where the paper's start too narrow. */
export function onSweeps(results: Results, sweeps: Run[][]): string {
  const isTooWide = (run: Run) =>
    outcomeOf(results, run).uncalibrated.coverage[0].observed > LEVELS[0];
  const count = sweeps.filter((sweep) => sweep.every(isTooWide)).length;
  if (count === 0) return '';
  return (
    `In ${count} of these ${sweeps.length} sweeps the regions are too wide at every setting, where the ` +
    'paper’s start too narrow. Such a sweep does not bracket calibration, so it is no fair test of the claim.'
  );
}
