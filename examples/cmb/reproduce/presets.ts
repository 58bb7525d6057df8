import type {Method} from '../networks/options';
import type {Preprocessing} from '../sky/preprocessing';

export interface Preset {
  sky: {size: number; field: number; preprocessing: Preprocessing; cells?: number};
  /** In all, split 70/10/20. */
  maps: number;
  /** How many of the validation and the test maps are used. */
  held: {validation: number; test: number};
  /** For the cells of Table I, and for every other run. */
  epochs: {table: number; sweep: number};
  /** By default an epoch is one pass over the training maps. */
  stepsPerEpoch?: number;
  batchSize: number;
  learningRate: number;
  /** Steps for the rate to fall by 10%. By default it decays along a cosine. */
  decaySteps?: Partial<Record<Method, number>>;
  /** Adam moves ρ by at most the sum of its rates, which for the paper's Flipout is 5.7. */
  initialRho: {table: number; sweep: number};
  /** Weight draws for each prediction. */
  samples: number;
  /** Validation maps behind the training curves. */
  curveMaps: number;
  /** Fig. 2: the maps in each mean, and their sizes. */
  spectra: {maps: number; sizes: number[]};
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
