// Tables V and VII.
import {marginalIntervals} from 'tfjs-bayes/plot';
import {widen} from '../../../sky/cosmology';
import {EXAMPLE, INTERVALS} from '../../paper';
import {nameOf, phraseOf, type Run} from '../../plan';
import type {Results} from '../../results';
import {BEST_FOUR, DERIVED, LAST_TWO, posteriorOf} from '../example';
import {beside, fixed, fromTo, list, sentences} from '../format';
import {exactStd, PAPER_SKY} from '../limits';
import type {Section} from '../section';

/** Standard deviations to a 95% limit. */
const LIMIT = 1.96;
/** A width within this factor of another agrees with it. */
const SAME_WIDTH = 1.25;

const TRUTH = [...EXAMPLE, DERIVED[0].value(EXAMPLE)];
const COLUMNS = [
  {name: 'ω_b', unit: 1, digits: 4},
  {name: 'ω_cdm', unit: 1, digits: 3},
  {name: '10⁹ A_s', unit: 1e-9, digits: 3},
  {name: 'Ω_Λ', unit: 1, digits: 3},
];
const show = (value: number, i: number) => fixed(value / COLUMNS[i].unit, COLUMNS[i].digits);

/** Half the width of the paper's 95% interval, in physical units, if it gives one. */
function paperHalfWidth(run: Run, i: number): number | undefined {
  const [, above, below] = INTERVALS[nameOf(run)][i]?.split(/ [+−]/).map(Number) ?? [];
  return above && (COLUMNS[i].unit * (above + below)) / 2;
}

function intervalTable(results: Results, runs: Run[], about: string): Omit<Section, 'title'> {
  const {sky} = results.preset;
  const ours = runs.map(
    (run) => marginalIntervals(posteriorOf(results, run), {derived: DERIVED})[0],
  );
  const [exact, paperExact] = [sky, PAPER_SKY].map((maps) =>
    widen(exactStd(maps)).map((std) => LIMIT * std),
  );

  const remarks = COLUMNS.map(({name}, i) => {
    const halves = ours.map((row) => (row[i].high - row[i].low) / 2);
    const theirs = runs.flatMap((run) => paperHalfWidth(run, i) ?? []);
    const toPaper = theirs.map((half, k) => halves[k] / half);
    const toExact = i < exact.length ? halves.map((half) => half / exact[i]) : [];
    const tooNarrow = runs.filter((_, k) => theirs[k] < paperExact[i]);
    const missing = runs.filter((_, k) => TRUTH[i] < ours[k][i].low || TRUTH[i] > ours[k][i].high);
    return sentences([
      toExact.length > 0 &&
        `Our intervals for ${name} are ${fromTo(toExact, 2)} times as wide as the exact posterior’s for our map.`,
      toPaper.some((ratio) => Math.max(ratio, 1 / ratio) > SAME_WIDTH) &&
        `For ${name}, ours are ${fromTo(toPaper, 2)} times as wide as the paper’s.`,
      missing.length > 0 &&
        `The true ${name} is outside our interval for ${list(missing.map(phraseOf))}.`,
      tooNarrow.length > 0 &&
        `The paper’s interval is narrower than the exact posterior’s for its own map, ±${show(paperExact[i], i)}, for ${list(tooNarrow.map(phraseOf))}.`,
    ]);
  });
  const rows = runs.map((run, k) => [
    nameOf(run),
    ...ours[k].map(({mean, low, high}, i) =>
      beside(
        `${show(mean, i)} +${show(high - mean, i)} −${show(mean - low, i)}`,
        INTERVALS[nameOf(run)][i],
      ),
    ),
  ]);
  return {
    text: [about, ...remarks],
    table: [
      ['', ...COLUMNS.map(({name}) => name)],
      ['True', ...TRUTH.map(show)],
      [
        'Exact width',
        ...exact.map((half, i) => beside(`±${show(half, i)}`, `±${show(paperExact[i], i)}`)),
        '',
      ],
      ...rows,
    ],
  };
}

export function constraints(results: Results): Section {
  const {field} = results.preset.sky;
  const about = sentences([
    'These are each network’s first seed, after calibration. The map has the parameters of the paper’s, but is another draw of the sky.',
    field !== PAPER_SKY.field &&
      `It is ${field}° wide and the paper’s is ${PAPER_SKY.field}°, which alone makes our intervals about ${fixed(PAPER_SKY.field / field, 1)} times as wide.`,
    'The exact width comes from the Fisher information of a periodic map of that size. It ignores the prior’s bounds, which can narrow a wide interval.',
  ]);
  return {title: 'Table V: 95% intervals for one map', ...intervalTable(results, BEST_FOUR, about)};
}

export const moreConstraints = (results: Results): Section => ({
  title: 'Table VII: the same for the other two networks',
  ...intervalTable(results, LAST_TWO, 'The paper leaves out Ω_Λ here.'),
});
