import {checkIndex, checkOptions, refuse} from '../../core/options';
import type {RenormLimits} from '../../kernels';

/** In training steps. The paper's is `{start: 5000, rMaxAt: 40000, dMaxAt: 25000}`. */
export interface RenormSchedule {
  /** Until this step the layer is plain batch normalization: r = 1 and d = 0. */
  start: number;
  /** The step at which r's limit, rising linearly, reaches `rMax`. */
  rMaxAt: number;
  dMaxAt: number;
  /** From this step the moving statistics stay as they are, and training uses them as prediction does. */
  freezeAt?: number;
}

export function readSchedule(where: string, schedule: RenormSchedule): RenormSchedule {
  checkOptions(`${where}: schedule`, schedule, ['start', 'rMaxAt', 'dMaxAt', 'freezeAt']);
  const start = checkIndex(where, 'schedule.start', schedule.start);
  const [rMaxAt, dMaxAt] = (['rMaxAt', 'dMaxAt'] as const).map((key) => {
    const step = checkIndex(where, `schedule.${key}`, schedule[key]);
    return step >= start ? step : refuse(where, `schedule.${key}`, `at least ${start}`, step);
  });
  if (schedule.freezeAt == null) return {start, rMaxAt, dMaxAt};
  return {
    start,
    rMaxAt,
    dMaxAt,
    freezeAt: checkIndex(where, 'schedule.freezeAt', schedule.freezeAt),
  };
}

export function limitsAt(step: number, full: RenormLimits, schedule: RenormSchedule): RenormLimits {
  const {start, rMaxAt, dMaxAt} = schedule;
  const share = (end: number) => (step >= end ? 1 : Math.max(0, (step - start) / (end - start)));
  return {rMax: 1 + (full.rMax - 1) * share(rMaxAt), dMax: full.dMax * share(dMaxAt)};
}
