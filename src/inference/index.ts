export {advi, type AdviOptions, type Approximation} from './advi';
export type {Bound} from '../core/parameters';
export type {ChainReport, Chains} from './report';
export {hmc, nuts, type HmcOptions, type NutsOptions} from './samplers';
export type {BatchedTarget, DifferentiatedTarget, Target} from './target';
