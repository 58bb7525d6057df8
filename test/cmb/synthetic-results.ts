// Results to make reports from, with no training.
import {join} from 'node:path';
import {cell, idOf, planOf, type Run} from '../../examples/cmb/reproduce/plan';
import {PRESETS, type Preset} from '../../examples/cmb/reproduce/presets';
import {readResults, type Outcome, type Results} from '../../examples/cmb/reproduce/results';

/** What version 0.1.0 wrote for the laptop preset, with its curves cut short. */
export const oldResults = () => readResults(join(__dirname, 'results-0.1.0.json'));

const PENALTIES = [0, 1e-5, 2e-5, 5e-5, 1e-4, 2e-4, 3e-4];

/** It has its own numbers, so that the tests outlast changes to the published preset. */
const STUDY: Preset = {
  ...PRESETS.pixels,
  sky: {size: 128, field: 10, preprocessing: 'whiten', cutOuts: true},
  held: {validation: 4000, test: 4000},
  epochs: {table: 30, sweep: 20},
  stepsPerEpoch: 100,
  batchSize: 32,
  spectra: {maps: 100, sizes: [128]},
  study: {
    seeds: 3,
    pilot: {epochs: 10, learningRates: [0.001, 0.002, 0.004], finalists: 2},
    sweepMaps: 2000,
    sweepSamples: 16,
    knobs: {
      alexnetDropout: [0.005, 0.07, 0.3],
      alexnetDropConnect: [0.005, 0.07, 0.3],
      vggDropout: [0.005, 0.07, 0.3],
      alexnetFlipout: PENALTIES,
      alexnetReparam: PENALTIES,
      vggFlipout: [0, 3e-4],
    },
  },
};

/** A study in which all networks are calibrated and alike, and NLL varies by `spread` between seeds. */
export function syntheticStudy(spread = 0.01): Results {
  const old = oldResults();
  const {reliability, firstMaps, draws, example} = old.runs[idOf(cell('vgg', 'dropout'))];
  function outcomeOf({repeat, learningRate = 0.002, place = 1}: Run): Outcome {
    const nll =
      -3 + spread * (repeat - 1) + Math.abs(Math.log(learningRate / 0.002)) + (place - 1) / 2;
    const coverage = [0.683, 0.955, 0.997].map((level) => ({level, observed: level}));
    const scores = {summedMse: 0.1, nll, coverage};
    const both = {uncalibrated: scores, calibrated: scores};
    const outcome = {
      ...{...both, twiceTheDraws: both, reliability, firstMaps, draws, example},
      scale: 1,
      aleatoric: 0.2 * Math.exp(spread * repeat),
      epistemic: 0.02 * Math.exp(spread * repeat),
      byParameter: [0.03, 0.03, 0.03].map((mse) => ({mse, std: 0.2})),
      history: {nll: [1, nll], val_nll: [nll + 2, nll], sigma1: [1, 2], priorSigma1: [1, 2]},
      seconds: 1,
    };
    // Through JSON, so that no two parts are the same object.
    return JSON.parse(JSON.stringify(outcome));
  }
  const runs = Object.fromEntries(planOf(STUDY).runs.map((run) => [idOf(run), outcomeOf(run)]));
  return {...old, name: 'pixels', preset: structuredClone(STUDY), backend: 'a shared GPU', runs};
}

/** Changes the outcome of every run that has these fields. */
export const where =
  (fields: Partial<Run>, change: (outcome: Outcome, run: Run) => unknown) => (results: Results) => {
    for (const run of planOf(results.preset).runs) {
      const matches = Object.entries(fields).every(([key, value]) => run[key] === value);
      if (matches) change(results.runs[idOf(run)], run);
    }
  };
