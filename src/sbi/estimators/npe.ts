import type * as tfl from '@tensorflow/tfjs-layers';
import {checkOptions, show} from '../../core/options';
import {Reporter} from '../../core/progress';
import {fitDensity} from '../flows/fit';
import {FLOW_OPTIONS, readFlowOptions, type FlowOptions} from '../flows/options';
import type {Pairs, SimulationData} from '../data/input';
import {rowOf, sliceRows, type Table64} from '../data/tables';
import type {Prior} from '../priors';
import type {Support} from '../support';
import {warner, type Warn, type WarningOptions} from '../../core/warnings';
import {rangeOf} from '../features/domain';
import {Embedding} from '../features/embedding';
import {checkNetwork} from '../features/network';
import {NpePosterior} from '../posteriors/npe-posterior';
import {fitExtractor, type FeatureExtractor} from '../features/extractor';
import {readTrainingData, reportIgnored} from './training-data';

export interface NpeOptions extends FlowOptions, WarningOptions {
  /**
   * A network from x to features, trained with the flow, in place. It is given x standardised
   * along the last axis of its input: by channel, for an image.
   */
  embedding?: tfl.LayersModel;
  /** A trained network from x, in users' units, to a summary. It is copied and left unchanged. */
  summary?: tfl.LayersModel;
}

function checkInside(theta: Table64, {box}: Support): void {
  const [low, high] = [Array.from(box.low), Array.from(box.high)];
  // A bound that has been through float32 may lie just outside.
  const nudge = (value: number) => (Number.isFinite(value) ? 1e-7 * Math.abs(value) : 0);
  const i = theta.values.findIndex((value, at) => {
    const [from, to] = [low[at % theta.shape[1]], high[at % theta.shape[1]]];
    return value < from - nudge(from) || value > to + nudge(to);
  });
  if (i < 0) return;
  const [row, j] = [Math.floor(i / theta.shape[1]), i % theta.shape[1]];
  throw new Error(
    `npe: theta[${row}][${j}] is ${theta.values[i]}, outside the prior's ${show([low[j], high[j]])}. ` +
      'Give the prior that the simulations were drawn from.',
  );
}

/** The flow knows the support by `bounds` alone, so it would put draws beyond any other edge. */
function checkBoundsDeclared(prior: Prior, theta: Table64, {box}: Support, warn: Warn): void {
  const {low, high} = rangeOf(theta, theta.shape[1]);
  const first = Array.from(rowOf(theta, 0));
  const probes = low.flatMap((_, j) => {
    const margin = (high[j] - low[j]) / 2;
    return [low[j] - margin, high[j] + margin].map((end) =>
      first.map((v, k) => (k === j ? end : v)),
    );
  });
  const beyond = probes.find((probe) => box.contains(probe) && !(prior.logProb(probe) > -Infinity));
  if (!beyond) return;
  warn(
    `the prior is zero at ${show(beyond)}, which its \`bounds\` allow, so draws may fall outside ` +
      'its support. Give it bounds, or choose parameters whose support is a box.',
  );
}

function constantColumns(features: Table64): number[] {
  const {low, high} = rangeOf(features, features.shape[1]);
  return [...low.keys()].filter((j) => low[j] === high[j]);
}

function readNetworks({embedding, summary}: NpeOptions, {shape}: Pairs) {
  if (embedding != null && summary != null) {
    throw new Error(
      'npe: give an embedding, which is trained, or a summary, which is not; not both.',
    );
  }
  return {
    embedding: embedding == null ? undefined : checkNetwork('npe', 'embedding', embedding, shape),
    summary: summary == null ? undefined : checkNetwork('npe', 'summary', summary, shape),
  };
}

/**
 * Neural posterior estimation: fits a flow q(θ | x) to pairs from the prior and the simulator, by
 * maximising Σ ln q(θᵢ | xᵢ) (Papamakarios and Murray 2016). The result serves any observation.
 *
 * @param prior the one that `data.theta` was drawn from.
 * @example
 * const posterior = await npe(prior, await simulate(prior, simulator, {count: 5000}), {seed: 1});
 * await posterior.sample(observed, {count: 1000});
 */
export async function npe(
  prior: Prior,
  data: SimulationData,
  options: NpeOptions = {},
): Promise<NpePosterior> {
  const where = 'npe';
  checkOptions(where, options, ['embedding', 'summary', ...FLOW_OPTIONS]);
  const warn = warner(where, options);
  const reporter = new Reporter(where, options);
  const {pairs, support} = await readTrainingData(where, prior, data, warn);
  const settings = readFlowOptions(where, options, pairs.theta.shape[0]);
  const {embedding, summary} = readNetworks(options, pairs);
  checkInside(pairs.theta, support);
  checkBoundsDeclared(prior, pairs.theta, support, warn);

  const values = support.unconstrain(pairs.theta);
  const logJacobian = support.logJacobians(values).map((value) => -value);
  const job = {where, name: 'theta', values, logJacobian, settings, reporter};
  const finish = (observer: FeatureExtractor, fitted: Fitted, ignoredFeatures: number[]) => {
    const report = {simulations: values.shape[0], failed: pairs.failed, ignoredFeatures};
    const training = {...report, ...fitted.history};
    return new NpePosterior({
      bounds: support.bounds,
      observer,
      density: fitted.density.state,
      training,
    });
  };

  if (embedding) {
    // A network that cannot be copied should fail now, not after training.
    await fitExtractor(
      where,
      {...pairs, x: sliceRows(pairs.x, 0, 2)},
      new Reporter(where, {}),
      embedding,
    );
    const context = new Embedding(embedding, pairs.x, pairs.shape);
    const fitted = await fitDensity({...job, context});
    const {observer} = await fitExtractor(where, pairs, reporter, embedding, context.scales);
    return finish(observer, fitted, []);
  }
  const {observer, features} = await fitExtractor(where, pairs, reporter, summary);
  const ignored = constantColumns(features);
  reportIgnored(where, ignored, features.shape[1], 'constant', warn);
  return finish(observer, await fitDensity({...job, context: features}), ignored);
}

type Fitted = Awaited<ReturnType<typeof fitDensity>>;
