// Ops on our own SIMD module, for the wasm backend. They trust
// their shapes: callers check those, and ask `takes` first.
export {simdTakes as takes} from './compute';
export {
  conv2d,
  convBlock,
  convInputGradient,
  convKernelGradient,
  flipoutConv2d,
  takesConv,
} from './conv';
export {dense, flipoutDense, matMul, matMulArrays, takesMatMul} from './dense';
export {renormalize} from './renorm';
export {normalKl, softplus} from './variational';
export {hasSimd} from './workspace';
