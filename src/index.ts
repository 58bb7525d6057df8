export {accelerate} from './kernels';
export type {Data} from './checks/data';
export type {Controls, Progress} from './checks/progress';
export {Rng} from './random/rng';

export * as layers from './layers/factories';
export * as regularizers from './layers/regularizers';
export * from './layers/pairs';
export {BatchRenorm, type BatchRenormArgs} from './layers/batch-renorm';
export {ConcreteDropout, type ConcreteDropoutArgs} from './layers/concrete-dropout';
export {GaussianHead, type GaussianHeadArgs} from './layers/gaussian-head';
export {MCDropout, type MCDropoutArgs} from './layers/mc-dropout';
export {Standardize, type StandardizeArgs} from './layers/standardize';
export {klDivergence, setKlScale, type KlScale} from './layers/kl';
export type {Feeds} from './layers/feeds';
export type {WeightPrior} from './layers/prior';
export {losses, metrics} from './gaussian/losses';

export * as callbacks from './training/callbacks';
export {fit, type FitOptions} from './training/fit';
export {fitDataset, type FitDatasetOptions} from './training/fit-dataset';
export {fitEnsemble, type FitEnsembleOptions, type FittedEnsemble} from './training/ensemble';
export {toBayesian, type ToBayesianOptions} from './convert/to-bayesian';

export {decompose} from './prediction/decompose';
export {logPredictiveDensity, type LogDensityOptions} from './prediction/log-density';
export {predict, type PredictOptions} from './prediction/predict';
export {predictClasses} from './prediction/classes';
export type {ClassPrediction, PredictClassesOptions} from './prediction/classes';
export type {Prediction} from './prediction/prediction';
export {sample} from './prediction/sample';
export {samplePredictive, type SamplePredictiveOptions} from './prediction/sample-predictive';
export type {Models, SampleOptions} from './prediction/sampler';

export {applyCalibration, fitCalibration} from './evaluation/calibration';
export type {Calibration, CalibrationOptions} from './evaluation/calibration';
export {applyClassCalibration, fitClassCalibration} from './evaluation/class-calibration';
export type {ClassCalibration} from './evaluation/class-calibration';
export {classificationScores, classReliability} from './evaluation/classification-scores';
export type {ClassificationScores} from './evaluation/classification-scores';
export {conformalSets, fitConformalSets, type SetCalibration} from './evaluation/conformal-sets';
export {coverage, marginalCoverage, reliability} from './evaluation/coverage';
export type {CoverageOptions, Reliability} from './evaluation/coverage';
export {regressionScores, type RegressionScores} from './evaluation/regression-scores';
export {sampleCoverage} from './evaluation/sample-coverage';
