import {checkOptions} from '../../core/options';
import '../../layers/factories';
import {decode, type Saved} from '../encoding';
import {FlowDensity} from '../flows/density';
import {preparationSchema, readDensity, SCALE} from '../flows/saved';
import {fromMarginals, independent, type Marginal, type Prior} from '../priors';
import {
  checkSaved,
  countTo,
  finite,
  floats,
  list,
  oneOf,
  optional,
  positive,
  record,
  satisfying,
} from '../schema';
import {ensemble} from './ensemble';
import {countMonomials, GaussianLikelihood, type GaussianState} from './gaussian-likelihood';
import {LikelihoodPosterior, type LikelihoodState} from './likelihood-posterior';
import {NpePosterior, type NpeState} from './npe-posterior';
import type {FeatureExtractor} from '../features/extractor';
import type {DataReport, Posterior} from './posterior';

export interface LoadOptions {
  /** Replaces the prior of a likelihood's posterior. It is needed if that prior was your own. */
  prior?: Prior;
}

const KINDS = ['npe', 'nle', 'syntheticLikelihood', 'ensemble'];

const COMMON = record({
  observer: record({
    shape: list(countTo(Infinity)),
    network: optional(
      record({
        modelTopology: record({}),
        weightSpecs: list(record({})),
        weightData: satisfying((bytes: unknown) => bytes instanceof Uint8Array),
        scales: optional(list(SCALE)),
      }),
    ),
    domain: record({low: list(finite), high: list(finite), scales: list(SCALE), reach: positive}),
  }),
  training: record({ignoredFeatures: list(finite)}),
});

/** Checks that the observer yields as many features as the density reads. */
function checkFeatures(where: string, saved: Saved, width: number): void {
  const {shape, network} = saved.observer as FeatureExtractor;
  const landmarks = floats((length) => length > 0 && length % width === 0);
  const observer = record({
    shape: satisfying(() => network !== undefined || shape.reduce((a, b) => a * b, 1) === width),
    domain: record({scales: list(SCALE, width), landmarks}),
  });
  checkSaved(where, record({observer}), saved);
}

function loadNpe(where: string, saved: Saved, {prior}: LoadOptions): NpePosterior {
  if (prior !== undefined) {
    throw new Error(
      `${where}: the prior of an npe posterior is fixed by its training. Leave \`prior\` out.`,
    );
  }
  const density = readDensity(where, saved, 'density');
  const {dimensions, contextWidth} = density.architecture;
  checkFeatures(where, saved, contextWidth);
  checkSaved(where, record({bounds: list(list(optional(finite), 2), dimensions)}), saved);
  const {bounds, observer, training} = saved as Saved & NpeState;
  return new NpePosterior({bounds, observer, density, training});
}

function readGaussian(where: string, saved: Saved): GaussianState {
  const outline = record({degree: countTo(5), scales: list(SCALE), contextScales: list(SCALE)});
  checkSaved(where, record({likelihood: outline}), saved);
  const state = saved.likelihood as GaussianState;
  const parameters = state.contextScales.length;
  const fields = preparationSchema(
    state.scales.length,
    parameters,
    countMonomials(parameters, state.degree),
  );
  checkSaved(where, record({likelihood: record(fields)}), saved);
  return state;
}

function readPrior(where: string, saved: Saved): Prior {
  if (saved.prior === null) {
    throw new Error(
      `${where}: the posterior had a prior of your own, which is code and was not saved. Give it as {prior}.`,
    );
  }
  const marginal = record({kind: oneOf('uniform', 'logUniform', 'normal'), a: finite, b: finite});
  checkSaved(where, record({prior: list(marginal)}), saved);
  return independent(
    (saved.prior as Marginal[]).map(({kind, a, b}) => fromMarginals(where, kind, a, b)),
  );
}

function loadLikelihood(where: string, saved: Saved, {prior}: LoadOptions): LikelihoodPosterior {
  const method = saved.kind as LikelihoodState<DataReport>['method'];
  const likelihood =
    method === 'nle'
      ? new FlowDensity(readDensity(where, saved, 'likelihood'))
      : new GaussianLikelihood(readGaussian(where, saved));
  const {scales, contextScales} = likelihood.state;
  const {observer, simulated, training} = saved as Saved & LikelihoodState<DataReport>;
  checkFeatures(where, saved, scales.length + training.ignoredFeatures.length);
  const ends = list(finite, contextScales.length);
  checkSaved(where, record({simulated: record({low: ends, high: ends})}), saved);
  const state = {method, observer, simulated, training};
  return new LikelihoodPosterior(state, likelihood, prior ?? readPrior(where, saved));
}

function load(where: string, saved: Saved, options: LoadOptions): Posterior {
  if (saved.kind === 'ensemble') {
    checkSaved(where, record({members: list(record({kind: oneOf(...KINDS)}))}), saved);
    const members = saved.members as Saved[];
    // A prior is for the likelihoods. Where there are none, an npe member refuses it.
    const isMixed = members.some(({kind}) => kind !== 'npe');
    const own = ({kind}: Saved) => (kind === 'npe' && isMixed ? {} : options);
    return ensemble(members.map((member) => load(where, member, own(member))));
  }
  checkSaved(where, COMMON, saved);
  return (saved.kind === 'npe' ? loadNpe : loadLikelihood)(where, saved, options);
}

export function readPosterior(
  where: string,
  json: Saved | string,
  options: LoadOptions,
): Posterior {
  checkOptions(where, options, ['prior']);
  return load(where, decode(where, json, KINDS), options);
}

/**
 * Rebuilds a posterior from what its `toJSON` returned, or from that as JSON text. It is of the class
 * that was saved, which the type parameter may name.
 */
export function posteriorFromJSON<P extends Posterior = Posterior>(
  json: Saved | string,
  options: LoadOptions = {},
): P {
  return readPosterior('posteriorFromJSON', json, options) as P;
}
