// What every block that does not import the library may use.
export * as tf from '@tensorflow/tfjs';
export * as bayes from 'tfjs-bayes';
export * as inference from 'tfjs-bayes/inference';
export * as node from 'tfjs-bayes/node';
export * as plot from 'tfjs-bayes/plot';
export * as sbi from 'tfjs-bayes/sbi';
export {advi} from 'tfjs-bayes/inference';
export {progressBar} from 'tfjs-bayes/node';
export * from 'tfjs-bayes/plot';
