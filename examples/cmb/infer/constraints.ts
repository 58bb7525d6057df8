import fs from 'node:fs';
import {join} from 'node:path';
import * as bayes from 'tfjs-bayes';
import {loadModel, useBackend} from 'tfjs-bayes/node';
import {BAND_DRAWS} from '../compare/networks';
import {table, unitOf} from '../report';
import {Bands} from '../sky/bands';
import {physicalPrediction, PRIOR} from '../sky/cosmology';
import {FlatSky} from '../sky/flat-sky';
import {inputGains} from '../sky/preprocessing';
import {findUnlikeness} from './likeness';
import {FIELD, SIZE, type Maps} from './maps';

/** A copy of what `compare --only bands` writes. */
const TRAINED = join(__dirname, 'trained');

export interface Constraints extends bayes.Prediction {
  /** For each map, why it is unlike the training set, or null. */
  warnings: (string | null)[];
}

/** The prior's mean and covariance. Not knowing is epistemic, so they come as draws of the mean. */
function priorPrediction(): bayes.Prediction {
  const axes = PRIOR.map((_, i) => PRIOR.map((_, j) => Number(i === j)));
  // These six points have the variance of a uniform distribution on [−1, 1], a third.
  const points = axes.flatMap((axis) => [axis, axis.map((value) => -value)]);
  const zero = axes.map((axis) => axis.map(() => 0));
  return bayes.decompose(
    points.map((point) => [point]),
    points.map(() => [zero]),
  );
}

async function predict(summaries: number[][]): Promise<bayes.Prediction> {
  await useBackend('wasm');
  const model = await loadModel(join(TRAINED, 'model'));
  const raw = await bayes.predict(model, summaries, {samples: BAND_DRAWS, seed: 0});
  model.dispose();
  const calibration = JSON.parse(fs.readFileSync(join(TRAINED, 'calibration.json'), 'utf8'));
  return bayes.applyCalibration(raw, calibration);
}

/** Calibrated constraints in physical units. A map unlike the training set gets the prior. */
export async function inferParameters(maps: Maps): Promise<Constraints> {
  const sky = new FlatSky(SIZE, FIELD);
  const bands = new Bands(sky);
  const gains = inputGains(sky, 'whiten');
  const summaries: number[][] = [];
  const warnings = Array.from({length: maps.count}, (_, index) => {
    const map = maps.at(index);
    const modes = sky.modes(map);
    const warning = findUnlikeness(map, modes, bands, gains) ?? null;
    if (!warning) summaries.push(bands.summary(modes));
    return warning;
  });

  const prior = priorPrediction();
  const estimates = summaries.length > 0 ? await predict(summaries) : prior;
  const merged = Object.entries(prior).map(([field, [fallback]]) => {
    const rows = estimates[field as keyof bayes.Prediction].values();
    return [field, warnings.map((warning) => (warning ? fallback : rows.next().value))];
  });
  return {...physicalPrediction(Object.fromEntries(merged)), warnings};
}

export function formatConstraints({mean, std, warnings}: Constraints): string {
  const units = PRIOR.map(unitOf);
  const rows = mean.map((row, n) => [
    String(n),
    ...units.map(({show}, i) => `${show(row[i])} ± ${show(std[n][i])}`),
    ...(warnings[n] ? ['(the prior)'] : []),
  ]);
  return table([['map', ...units.map(({label}) => label)], ...rows]);
}
