export {accelerate} from './kernels';
export type {Data} from './checks/data';
export type {Prediction} from './prediction/prediction';
export {Rng} from './random/rng';
