// Ops on TensorFlow's own fused kernels, for tfjs-node without a GPU.
export {nativeTakes as takes} from './backend';
export {conv2d, flipoutByImage, hasLargeImages, takesConv} from './conv';
export {renormalize} from './renorm';
