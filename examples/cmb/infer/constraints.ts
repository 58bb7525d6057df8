import type * as bayes from 'tfjs-bayes';
import {table, unitOf} from '../report';
import {physicalPrediction, PRIOR} from '../sky/cosmology';
import {CutOut} from '../sky/cut-out';
import {PAPER_CONDITIONS, SIZE, type Conditions} from '../sky/instrument';
import {likelihoodEstimator} from './by-likelihood';
import {networkEstimator} from './by-network';
import {pixelEstimator} from './by-pixels';
import {priorPrediction, type Estimate, type Estimator} from './estimate';
import {checkEvenness, checkMask, isPeriodic} from './likeness';
import type {Maps} from './maps';

const METHODS = {
  network: 'band-power network',
  pixels: 'pixel network',
  likelihood: 'band-power likelihood, by NUTS',
};
type Method = keyof typeof METHODS;

export interface Constraints extends bayes.Prediction {
  /** For each map, why it gets the prior in place of an estimate, or null. */
  warnings: (string | null)[];
  /** For each map, what made its estimate, or null. */
  methods: (Method | null)[];
  assumptions: Conditions;
}

/** FITS headers round a pixel's size. This much moves no estimate. */
const ROUNDING = 1e-5;

/** Constraints in physical units. A map that the model cannot have made gets the prior. */
export async function inferParameters(
  maps: Maps,
  conditions: Conditions,
  model: 'bands' | 'pixels' | 'likelihood',
): Promise<Constraints> {
  const {count, height, width} = maps;
  const cutOut = new CutOut(height, width, conditions.pixel);
  const isLikeTraining =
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
  for (let index = 0; index < count; index++) rows.push(await estimate(await maps.at(index)));
  const prior = priorPrediction();
  const predictions = rows.map((row) => ('prediction' in row ? row.prediction : prior));
  const fields = Object.keys(prior) as (keyof bayes.Prediction)[];
  const joined = fields.map((field) => [field, predictions.map((one) => one[field][0])]);
  return {
    ...physicalPrediction(Object.fromEntries(joined)),
    warnings: rows.map((row) => ('warning' in row ? row.warning : null)),
    methods: rows.map(({method}) => method ?? null),
    assumptions: conditions,
  };
}

export function formatAssumptions({pixel, beam, noise, tau}: Conditions): string {
  return (
    `Assumed: μK, pixels of ${Number(pixel.toPrecision(6))}′ (--pixel) with no pixel window, ` +
    `${beam > 0 ? `a beam of ${beam}′` : 'no beam'} (--beam), ` +
    `${noise > 0 ? `white noise of ${noise} μK·arcmin` : 'no noise'} (--noise) and τ = ${tau} (--tau),\n` +
    'in flat ΛCDM with h = 0.67556 and n_s = 0.9619. A wrong assumption can move the estimates by many σ.'
  );
}

export function formatConstraints({mean, std, methods}: Constraints): string {
  const units = PRIOR.map(unitOf);
  const rows = mean.map((row, n) => [
    String(n),
    ...units.map(({show}, i) => `${show(row[i])} ± ${show(std[n][i])}`),
    methods[n] ? METHODS[methods[n]] : '(the prior)',
  ]);
  return table([['map', ...units.map(({label}) => label), 'method'], ...rows]);
}
