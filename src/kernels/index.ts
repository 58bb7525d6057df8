import {addMissingKernels} from './stock/missing';

export {accelerate} from './accelerate';
export {checkTrainable} from './check-trainable';
export {conv2d, type ConvGeometry} from './conv';
export {dense, matMulArrays} from './dense';
export {flipoutConv2d, flipoutDense, type FlipoutKernel} from './flipout';
export {convBlock, denseBlock, type Epilogue} from './inference-block';
export {normalKl} from './normal-kl';
export {normalize, renormalize, type RenormLimits, type RenormState} from './renorm';
export {MIN_STD, softplus, stdFromRho} from './softplus';

addMissingKernels();
