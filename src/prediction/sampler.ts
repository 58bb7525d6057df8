import * as tf from '@tensorflow/tfjs-core';
import type * as tfl from '@tensorflow/tfjs-layers';
import {isBatches, readBatches, type Batches} from '../core/batches';
import {formatShape} from '../core/data';
import {checkChoice, checkCount, checkOptions, refuse} from '../core/options';
import {CONTROLS, Reporter, type Controls} from '../core/progress';
import {checkModel} from '../tfjs/model/check-model';
import {inputPorts, readFeeds, rowSize, type Feeds, type Rows} from '../tfjs/model/feeds';
import {headsOf, type GaussianHead} from '../layers/heads/gaussian-head';
import {StochasticLayer} from '../layers/stochastic';
import {layersOfKind} from '../tfjs/model/walk';
import {Rng} from '../core/random/rng';
import {resolveSeed} from '../core/random/seed';
import {planOf} from './plan';
import {runPlan, type Draws, type Outputs} from './run-plan';

/** One model, or a deep ensemble whose members count equally. */
export type Models = tfl.LayersModel | readonly tfl.LayersModel[];

export interface SampleOptions extends Controls {
  /** Draws from each member. Default 100, at most a million. */
  samples?: number;
  /** Any integer. One seed gives the same functions, whatever rows they are applied to. */
  seed?: number;
  /** Rows that go through the model together. It changes only speed, memory and rounding. */
  batchSize?: number;
}

export interface MethodOption {
  /** `'meanWeights'` makes one pass through each member, with no noise. Default `'monteCarlo'`. */
  method?: 'monteCarlo' | 'meanWeights';
}

const MAX_SAMPLES = 1e6;

function checkMembers(where: string, models: Models): tfl.LayersModel[] {
  const members = [models].flat().map((model) => checkModel(where, model));
  if (members.length === 0) refuse(where, 'the ensemble', 'one model or more', models);
  const signatures = members.map((model) => {
    if (model.outputs.length > 1) refuse(where, 'the number of outputs', '1', model.outputs.length);
    if (model.stateful) throw new Error(`${where}: a stateful model cannot be run once per draw.`);
    const [head] = headsOf(model);
    const output = head ? `a head of ${head.dimensions}` : formatShape(model.outputs[0].shape);
    return `${model.inputs.map(({shape}) => formatShape(shape)).join(', ')} → ${output}`;
  });
  const odd = signatures.findIndex((signature) => signature !== signatures[0]);
  if (odd >= 0) {
    throw new Error(
      `${where}: member ${odd} maps ${signatures[odd]}, but member 0 ${signatures[0]}.`,
    );
  }
  return members;
}

/** Draws functions from the posterior of `models` and applies each to all rows. */
export class Sampler {
  readonly members: tfl.LayersModel[];
  readonly head?: GaussianHead;
  readonly seed: number;
  /** Over all members. */
  readonly draws: number;
  /** Refused before any of the batch that passes it is computed. */
  mostRows = Infinity;
  private readonly noisy: boolean;
  private readonly reporter: Reporter;

  /** @param more names the caller's own options. */
  constructor(
    private readonly where: string,
    models: Models,
    private readonly options: SampleOptions & MethodOption,
    more: string[] = [],
  ) {
    checkOptions(where, options, ['samples', 'seed', 'batchSize', ...more, ...CONTROLS]);
    const {samples = 100, batchSize = 1, method = 'monteCarlo'} = options;
    if (checkCount(where, 'samples', samples) > MAX_SAMPLES) {
      refuse(where, 'samples', `at most ${MAX_SAMPLES}`, samples);
    }
    checkCount(where, 'batchSize', batchSize);
    this.noisy =
      checkChoice(where, 'method', method, ['monteCarlo', 'meanWeights']) === 'monteCarlo';
    this.members = checkMembers(where, models);
    [this.head] = headsOf(this.members[0]);
    this.seed = resolveSeed(where, options.seed);
    this.draws = this.members.length * (this.noisy ? samples : 1);
    this.reporter = new Reporter(where, options);
  }

  read(x: Feeds, name = 'x'): Promise<Rows[]> {
    return readFeeds(this.where, name, x, inputPorts(this.members[0]));
  }

  /** The outputs for rows in memory. Member m's draws are numbered from m · samples. */
  onRows(xs: Rows[]): AsyncGenerator<Outputs> {
    return this.run([xs], xs[0].shape[0]);
  }

  /** The same for rows or an iterable of batches. Rows are numbered across the batches. */
  async *on(x: Feeds | Batches<Feeds>): AsyncGenerator<Outputs> {
    const listsTensors = Array.isArray(x) && x[0] instanceof tf.Tensor;
    const isRows = Array.isArray(x) || ArrayBuffer.isView(x) || typeof x === 'string';
    if (!isBatches(x) || (listsTensors ? this.members[0].inputs.length > 1 : isRows)) {
      return yield* this.onRows(await this.read(x as Feeds));
    }
    const read = (batch: Feeds, index: number) => this.read(batch, `in batch ${index}, x`);
    yield* this.run(readBatches(this.where, x as Batches<Feeds>, read), Infinity);
  }

  private drawsOf(member: number): Draws {
    const layers = layersOfKind(this.members[member], StochasticLayer);
    const positions = new Map(layers.map((layer, position) => [layer, position]));
    return {
      count: this.draws / this.members.length,
      at: (index) => (layer, step) => {
        if (!this.noisy) return 'mean';
        const keys = [member, index, positions.get(layer) as number];
        let units: Rng | undefined;
        return {
          weights: () => new Rng(this.seed, 'weights', ...keys),
          units: () => (units ??= new Rng(this.seed, 'units', ...keys, step)),
        };
      },
    };
  }

  private async *run(batches: Iterable<Rows[]> | AsyncIterable<Rows[]>, rows: number) {
    const {where, members, reporter, options} = this;
    const plans = await Promise.all(members.map(planOf));
    const total = rows * this.draws;
    let [done, seen] = [0, 0];
    for await (const xs of batches) {
      if (seen + xs[0].shape[0] > this.mostRows) {
        throw new Error(
          `${where}: the results of more than ${this.mostRows} rows would not fit in memory. ` +
            'Pass the rows in parts, with one seed.',
        );
      }
      for (const [member, model] of members.entries()) {
        const draws = this.drawsOf(member);
        for await (const outputs of runPlan(model, plans[member], xs, draws, options.batchSize)) {
          outputs.firstRow += seen;
          outputs.draw += member * draws.count;
          checkOutputs(where, outputs);
          yield outputs;
          done += outputs.shape[0];
          if (done < total) await reporter.report({stage: 'predicting', done, total});
        }
      }
      seen += xs[0].shape[0];
    }
    if (seen === 0)
      throw new Error(`${where}: x gave no batches. A generator can be read only once.`);
    await reporter.report({stage: 'predicting', done, total: done});
  }
}

function checkOutputs(where: string, outputs: Outputs): void {
  const {values, firstRow} = outputs;
  for (let i = 0; i < values.length; i++) {
    if (values[i] - values[i] === 0) continue;
    throw new Error(
      `${where}: the model gives ${values[i]} for row ${firstRow + Math.floor(i / rowSize(outputs))}. ` +
        'Either its weights are not finite, or that row lies far outside the training data.',
    );
  }
}
