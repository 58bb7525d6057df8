// The choice of learning rates, by successive halving (Jamieson and Talwalkar 2016).
import {sort} from 'd3-array';
import {planOf, type Run} from './plan';
import type {Preset} from './presets';
import {isScored, type Ending} from './results';

type EndingOf = (pilot: Run) => Ending | undefined;

/** The best first and the diverged last, or undefined until all have ended. */
function ranked(pilots: Run[], endingOf: EndingOf) {
  const entries = pilots.map((pilot) => ({pilot, ending: endingOf(pilot)}));
  if (entries.some(({ending}) => !ending)) return undefined;
  return sort(entries, ({ending}) => (isScored(ending) ? ending.calibrated.nll : Infinity));
}

/**
 * A run's learning rate. In a study, a finalist takes that of the short pilot in its place, and a cell or a
 * control that of its best finalist. Each has none until those have ended.
 */
export function learningRateOf(run: Run, preset: Preset, endingOf: EndingOf): number | undefined {
  const {pilotsOf, finalistsOf} = planOf(preset);
  const tuned = {...run, repeat: 0, place: undefined};
  if (run.place) return ranked(pilotsOf(tuned), endingOf)?.[run.place - 1].pilot.learningRate;
  if (run.length !== 'table' || !preset.study) return run.learningRate ?? preset.learningRate;
  const best = ranked(finalistsOf(tuned), endingOf)?.[0];
  if (!best) return undefined;
  if (isScored(best.ending)) return learningRateOf(best.pilot, preset, endingOf);
  throw new Error(
    'its full-length pilots all diverged, so the preset needs a lower learning rate.',
  );
}
