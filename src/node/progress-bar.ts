import cliProgress, {type SingleBar} from 'cli-progress';
import type {Progress} from '../core/progress';

const MAX_LOGS = 2;

function describeLogs(logs: Record<string, number> = {}): string {
  const names = Object.keys(logs);
  // `loss` has the KL in it and `val_loss` does not, so side by side they would mislead.
  const shown = 'nll' in logs ? names.filter((name) => /^(val_)?nll$/.test(name)) : names;
  return shown
    .slice(0, MAX_LOGS)
    .map((name) => `${name} ${Number(logs[name]).toPrecision(4)}`)
    .join('  ');
}

/** The bar's own rounding would show 598 s as 9m60s. */
const wholeUnits = (seconds: number) => (seconds > 3600 ? seconds - (seconds % 60) : seconds);

function startBar(total: number): SingleBar {
  const {Format, Presets, SingleBar} = cliProgress;
  const isOpen = total === Infinity;
  const middle = isOpen ? '{value}' : '{bar} {percentage}%  ETA {eta_formatted}';
  const bar = new SingleBar(
    {
      format: `{label} ${middle}  {logs}`,
      barsize: 24,
      etaBuffer: 200,
      // The ETA is a placeholder until there is a rate to go by.
      formatTime: (seconds, options) =>
        Number.isFinite(seconds) ? Format.TimeFormat(wholeUnits(seconds), options, 1) : '…',
      // A log file gets a line now and then, in place of the redrawing.
      noTTYOutput: true,
      notTTYSchedule: 10_000,
      // A call that throws must leave the terminal as it was.
      linewrap: true,
    },
    Presets.shades_classic,
  );
  // The bar's timer would keep the process alive after a call that throws.
  bar.on('redraw-post', () => queueMicrotask(() => Object(bar).timer?.unref()));
  return bar;
}

/**
 * An `onProgress` function that draws a bar with an ETA on standard error, one for each stage.
 *
 * @param label replaces the stage's name.
 * @example
 * await bayes.fit(model, x, y, {epochs: 100, onProgress: progressBar()});
 */
export function progressBar(label?: string): (progress: Progress) => void {
  let current: {bar: SingleBar; stage: string; total: number} | undefined;
  return ({stage, done, total, logs}) => {
    const payload = {label: label ?? stage, logs: describeLogs(logs)};
    const becameKnown = current?.total === Infinity && done < total && total < Infinity;
    if (current?.stage !== stage || becameKnown) {
      current?.bar.stop();
      current = {bar: startBar(total), stage, total};
      current.bar.start(total, done, payload);
    }
    current.bar.setTotal(total);
    current.bar.update(done, payload);
    if (done < total) return;
    current.bar.stop();
    current = undefined;
  };
}
