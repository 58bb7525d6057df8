// The SIMD module, in AssemblyScript. `npm run build:simd` compiles it.
//
// It works inside memory that belongs to someone else, so it must have no static data and no heap.
// Every `usize` argument is an address, and every count is in floats unless it says bytes.

export {adam} from './adam';
export {channelAffine, channelSums} from './channels';
export {binary, leakyRelu, leakyReluGradient} from './elementwise';
export {flipSigns, offsets, copyLines, scatterRows, transposeTaps} from './layout';
export {maxPool, maxPoolGradient} from './pool';
export {product} from './product';
export {normalKl, normalKlGradient, softplus, softplusGradient} from './variational';
export {winogradInput, winogradKernel, winogradOutput} from './winograd';
