import {least} from 'd3-array';
import {cell, planOf, type Run} from './plan';
import type {Preset} from './presets';
import type {Outcome} from './results';

/**
 * A run's learning rate. In a study it is that of the best pilot for the same network and method, and
 * is undefined until all those pilots have ended.
 */
export function learningRateOf(
  run: Run,
  preset: Preset,
  outcomeOf: (pilot: Run) => Outcome | undefined,
): number | undefined {
  if (run.learningRate || !preset.study) return run.learningRate ?? preset.learningRate;
  const pilots = planOf(preset).pilotsOf(cell(run.network, run.method));
  if (!pilots.every(outcomeOf)) return undefined;
  return least(pilots, (pilot) => outcomeOf(pilot)!.calibrated.nll)!.learningRate;
}
