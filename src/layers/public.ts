export * as layers from './factories';
export * as regularizers from './regularizers';
export {
  DropConnectConv1D,
  DropConnectConv2D,
  DropConnectDense,
  type DropConnectConvArgs,
  type DropConnectDenseArgs,
} from './linear/drop-connect';
export {
  FlipoutConv1D,
  FlipoutConv2D,
  FlipoutDense,
  LocalReparamDense,
  ReparamConv1D,
  ReparamConv2D,
  ReparamDense,
  type VariationalConvArgs,
  type VariationalDenseArgs,
} from './linear/variational';
export {BatchRenorm, type BatchRenormArgs} from './normalization/batch-renorm';
export {ConcreteDropout, type ConcreteDropoutArgs} from './dropout/concrete-dropout';
export {GaussianHead, type GaussianHeadArgs} from './heads/gaussian-head';
export {MCDropout, type MCDropoutArgs} from './dropout/mc-dropout';
export {Standardize, type StandardizeArgs} from './normalization/standardize';
export {klDivergence, klDivergenceAsync, setKlScale, type KlScale} from './kl';
export type {WeightPrior} from './weights/prior';
export type {RenormSchedule} from './normalization/renorm-schedule';
export {losses} from './heads/losses';
export type {HeadLayer} from './heads/find';
export {CountHead, type CountHeadArgs} from './heads/count-head';
export {LogNormalHead, type LogNormalHeadArgs} from './heads/log-normal-head';
export {MixtureHead, type MixtureHeadArgs} from './heads/mixture-head';
export {StudentTHead, type StudentTHeadArgs} from './heads/student-t-head';
export {Variational, type VariationalWrapperArgs} from './wrappers/variational';
