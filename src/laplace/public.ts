export {fitLaplace, type FitLaplaceOptions} from './fit-laplace';
export {laplace} from './laplace';
export type {LaplaceOptions} from './options';
export {loadLaplace, type LaplacePosterior} from './posterior';
