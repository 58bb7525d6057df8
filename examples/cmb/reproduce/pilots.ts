import {least} from 'd3-array';
import {planOf, type Run} from './plan';
import type {Preset} from './presets';
import {isScored, type Ending} from './results';

/**
 * A run's learning rate. In a study, a cell or a control takes that of its best pilot, and has none until
 * all its pilots have ended.
 */
export function learningRateOf(
  run: Run,
  preset: Preset,
  endingOf: (pilot: Run) => Ending | undefined,
): number | undefined {
  if (run.length !== 'table' || !preset.study) return run.learningRate ?? preset.learningRate;
  const pilots = planOf(preset).pilotsOf({...run, repeat: 0});
  const endings = pilots.map(endingOf);
  if (endings.includes(undefined)) return undefined;
  const scored = endings.flatMap((ending, i) =>
    isScored(ending) ? [{rate: pilots[i].learningRate, nll: ending.calibrated.nll}] : [],
  );
  const best = least(scored, ({nll}) => nll);
  if (!best) throw new Error('all its pilots diverged, so the preset needs a lower learning rate.');
  return best.rate;
}
