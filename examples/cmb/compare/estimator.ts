import type {Bands} from '../sky/bands';
import type {Gaussians, MapSet, OnProgress, View} from '../training';

export interface Job {
  bands: Bands;
  training: MapSet;
  /** The folder that keeps what was trained. */
  folder: string;
  onProgress: OnProgress;
}

export interface Trained {
  /** Of training, where it may have taken several calls. */
  seconds?: number;
  predict(maps: MapSet): Promise<Gaussians>;
  /** Draws for the first map, where the posterior is not a Gaussian. */
  sample?(maps: MapSet): Promise<number[][]>;
}

export interface Estimator {
  label: string;
  /** What it is given of each sky. */
  view(bands: Bands): View;
  train(job: Job): Promise<Trained>;
}
