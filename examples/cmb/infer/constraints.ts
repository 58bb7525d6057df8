import type * as bayes from 'tfjs-bayes';
import {table, UNITS} from '../cli/print';
import {physicalPrediction} from '../sky/cosmology';
import {CutOut} from './cut-out';
import {PAPER_CONDITIONS, SIZE, type Conditions} from '../sky/instrument';
import {likelihoodEstimator} from './by-likelihood';
import {networkEstimator} from './by-network';
import {pixelEstimator} from './by-pixels';
import type {Estimate, Estimator} from './estimate';
import {checkEvenness, checkMask, isPeriodic} from './likeness';
import type {Maps} from './maps';

const METHODS = {
  network: 'band-power network',
  pixels: 'pixel network',
  likelihood: 'band-power likelihood, by NUTS',
};
type Method = keyof typeof METHODS;

const SPREADS = ['std', 'aleatoricStd', 'epistemicStd'] as const;
const MATRICES = ['covariance', 'aleatoricCovariance', 'epistemicCovariance'] as const;
const FIELDS = ['mean', ...SPREADS, ...MATRICES] as const;

/** A `Prediction` whose rows are null for the maps that get no estimate. */
type Rows = {[Field in keyof bayes.Prediction]: (bayes.Prediction[Field][number] | null)[]};

export interface Constraints extends Rows {
  /** For each map, why it gets no estimate, or null. */
  warnings: (string | null)[];
  /** For each map, what made its estimate, or null. */
  methods: (Method | null)[];
  assumptions: Conditions;
}

/** FITS headers round a pixel's size. This much moves no estimate. */
const ROUNDING = 1e-5;

/** Constraints in physical units. A map that the model cannot have made gets none. */
export async function inferParameters(
  maps: Maps,
  conditions: Conditions,
  model: 'bands' | 'pixels' | 'likelihood',
): Promise<Constraints> {
  const {count, height, width, isProjected} = maps;
  const cutOut = new CutOut(height, width, conditions.pixel, isProjected);
  const isLikeTraining =
    !isProjected &&
    height === SIZE &&
    width === SIZE &&
    Object.entries(PAPER_CONDITIONS).every(
      ([name, value]) => Math.abs(conditions[name as keyof Conditions] - value) <= ROUNDING * value,
    );
  const builders = {
    network: networkEstimator,
    pixels: pixelEstimator,
    likelihood: likelihoodEstimator,
  };
  const estimators: Partial<Record<Method, Estimator>> = {};

  function methodFor(map: Float32Array): Method {
    if (isLikeTraining && model === 'pixels') return 'pixels';
    return isLikeTraining && model === 'bands' && isPeriodic(map, SIZE) ? 'network' : 'likelihood';
  }

  async function estimate(map: Float32Array): Promise<Estimate & {method?: Method}> {
    const warning = checkMask(map, width);
    if (warning) return {warning};
    const method = methodFor(map);
    estimators[method] ??= await builders[method](cutOut, conditions);
    const result = await estimators[method](map, checkEvenness(map, cutOut));
    return 'warning' in result ? result : {...result, method};
  }

  const rows: Awaited<ReturnType<typeof estimate>>[] = [];
  for (let index = 0; index < count; index++) rows.push(await estimate(maps.at(index)));
  const found = rows.map((row) =>
    'prediction' in row ? physicalPrediction(row.prediction) : null,
  );
  const joined = FIELDS.map((field) => [field, found.map((one) => one && one[field][0])]);
  return {
    ...(Object.fromEntries(joined) as Rows),
    warnings: rows.map((row) => ('warning' in row ? row.warning : null)),
    methods: rows.map(({method}) => method ?? null),
    assumptions: conditions,
  };
}

export function formatAssumptions({pixel, beam, noise, tau}: Conditions): string {
  return (
    `Assumed: μK, pixels of ${Number(pixel.toPrecision(6))}′ on the sky (--pixel) with no pixel window, ` +
    `${beam > 0 ? `a beam of ${beam}′` : 'no beam'} (--beam), ` +
    `${noise > 0 ? `white noise of ${noise} μK·arcmin` : 'no noise'} (--noise) and τ = ${tau} (--tau),\n` +
    'in flat ΛCDM with h = 0.67556 and n_s = 0.9619. A wrong assumption can move the estimates by many σ.'
  );
}

export function formatConstraints({mean, std, methods}: Constraints): string {
  const rows = mean.map((row, n) => [
    String(n),
    ...UNITS.map(({show}, i) => (row ? `${show(row[i])} ± ${show(std[n]![i])}` : '')),
    methods[n] ? METHODS[methods[n]] : 'no estimate',
  ]);
  return table([['map', ...UNITS.map(({label}) => label), 'method'], ...rows]);
}
