import type {SkySettings} from '../training';
import type {Knobs, Method} from './plan';

/** What makes the comparison fair: seeds, controls, a rate for each cell, and sweeps that bracket. */
export interface Study {
  /** For each cell of Table I, and each control. */
  seeds: number;
  /**
   * Every cell and control tries the same rates in runs of this length. Short runs favour high rates, so
   * the best few go on to a round at full length, which decides.
   */
  pilot: {epochs: number; learningRates: number[]; finalists: number};
  /**
   * Training maps for the sweeps and Table III. They are few, so that a network can overfit. The KL
   * keeps the weight that it has for all the maps, since its full weight on so few stops all learning.
   */
  sweepMaps: number;
  /** Weight draws for the sweeps, Table III and the pilots. */
  sweepSamples: number;
  knobs: Knobs;
}

export interface Preset {
  sky: SkySettings;
  /** In all, split 70/10/20. */
  maps: number;
  /** How many of the validation and the test maps are used. */
  held: {validation: number; test: number};
  /** For the cells of Table I, and for every other run. */
  epochs: {table: number; sweep: number};
  /** By default an epoch is one pass over the training maps. */
  stepsPerEpoch?: number;
  batchSize: number;
  /** A study uses it for the sweeps. The rate bounds how far ρ moves, so a bracket holds at one rate only. */
  learningRate: number;
  /** Steps for the rate to fall by 10%. By default it decays along a cosine. */
  decaySteps?: Partial<Record<Method, number>>;
  /** Adam moves ρ by at most the sum of its rates, which for the paper's Flipout is 5.7. */
  initialRho: {table: number; sweep: number};
  /** Weight draws for each prediction. On cut-outs, the cells of Table I double them as needed. */
  samples: number;
  /** Validation maps behind the training curves. */
  curveMaps: number;
  /** Fig. 2: the maps in each mean, and their sizes. */
  spectra?: {maps: number; sizes: number[]};
  /** Leaves out every run but the eight cells. */
  onlyTableI?: boolean;
  study?: Study;
}

export const PRESETS = {
  paper: {
    sky: {size: 256, field: 20, preprocessing: 'scale'},
    maps: 50_000,
    held: {validation: 5000, test: 10_000},
    epochs: {table: 400, sweep: 400},
    batchSize: 32,
    learningRate: 1e-4,
    decaySteps: {flipout: 6000, dropout: 8000, dropConnect: 8000, reparam: 2000},
    initialRho: {table: -9, sweep: -9},
    samples: 2500,
    curveMaps: 5000,
    spectra: {maps: 500, sizes: [128, 256, 512]},
  },
  table1: {
    sky: {size: 256, field: 20, preprocessing: 'whiten', cutOuts: true},
    maps: 50_000,
    held: {validation: 2000, test: 4000},
    epochs: {table: 35, sweep: 0},
    stepsPerEpoch: 250,
    batchSize: 32,
    // The pilots of `pixels` chose it for every cell.
    learningRate: 0.006,
    initialRho: {table: -9, sweep: -9},
    samples: 8,
    curveMaps: 512,
    onlyTableI: true,
  },
  pixels: {
    sky: {size: 128, field: 10, preprocessing: 'whiten', cutOuts: true},
    maps: 50_000,
    held: {validation: 2000, test: 4000},
    epochs: {table: 20, sweep: 16},
    stepsPerEpoch: 100,
    batchSize: 32,
    learningRate: 0.006,
    initialRho: {table: -9, sweep: -6},
    samples: 32,
    curveMaps: 512,
    spectra: {maps: 500, sizes: [128, 256, 512]},
    study: {
      seeds: 3,
      pilot: {epochs: 8, learningRates: [0.002, 0.006, 0.018, 0.054], finalists: 2},
      sweepMaps: 5000,
      sweepSamples: 16,
      knobs: {
        alexnetDropout: [0.01, 0.07, 0.1, 0.2, 0.5],
        alexnetDropConnect: [0.001, 0.01, 0.05, 0.07, 0.1],
        vggDropout: [0.01, 0.07, 0.2],
        alexnetFlipout: [0, 6e-6, 1e-5, 3e-5, 1e-4],
        alexnetReparam: [0, 6e-6, 1e-5, 3e-5, 1e-4],
        vggFlipout: [0, 1e-5, 3e-5, 1e-4],
      },
    },
  },
  laptop: {
    sky: {size: 256, field: 20, preprocessing: 'whiten', cells: 32},
    maps: 50_000,
    held: {validation: 1000, test: 2000},
    epochs: {table: 40, sweep: 12},
    stepsPerEpoch: 100,
    batchSize: 32,
    learningRate: 3e-3,
    initialRho: {table: -9, sweep: -6},
    samples: 16,
    curveMaps: 192,
    spectra: {maps: 100, sizes: [128, 256, 512]},
  },
  smoke: {
    sky: {size: 64, field: 10, preprocessing: 'whiten', cells: 32},
    maps: 100,
    held: {validation: 10, test: 20},
    epochs: {table: 3, sweep: 1},
    stepsPerEpoch: 1,
    batchSize: 4,
    learningRate: 1e-3,
    initialRho: {table: -9, sweep: -6},
    samples: 2,
    curveMaps: 4,
    spectra: {maps: 2, sizes: [32]},
  },
} satisfies Record<string, Preset>;

export type PresetName = keyof typeof PRESETS;
export const PRESET_NAMES = Object.keys(PRESETS) as PresetName[];
