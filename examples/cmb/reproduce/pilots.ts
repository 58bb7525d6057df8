import {least} from 'd3-array';
import {planOf, type Run} from './plan';
import type {Preset} from './presets';
import type {Outcome} from './results';

/**
 * A run's learning rate. In a study, a cell or a control takes that of its best pilot, and has none until
 * all its pilots have ended.
 */
export function learningRateOf(
  run: Run,
  preset: Preset,
  outcomeOf: (pilot: Run) => Outcome | undefined,
): number | undefined {
  if (run.length !== 'table' || !preset.study) return run.learningRate ?? preset.learningRate;
  const pilots = planOf(preset).pilotsOf({...run, repeat: 0});
  if (!pilots.every(outcomeOf)) return undefined;
  return least(pilots, (pilot) => outcomeOf(pilot)!.calibrated.nll)!.learningRate;
}
