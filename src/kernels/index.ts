import {addMissingKernels} from '../tfjs/mends/missing-kernels';

export {checkTrainable} from '../tfjs/mends/check-trainable';
export {accelerate} from './accelerate';
export {matMulArrays} from './matmul-arrays';
export * from './ops';

addMissingKernels();
