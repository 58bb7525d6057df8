import {fuseAdam} from './stock/adam';
import {replaceArithmetic} from './stock/arithmetic';
import {mendGradients} from './stock/mended';
import {replaceNativePool} from './stock/native-pool';
import {fuseRectifiers} from './stock/rectifiers';
import {replaceWasmElementwise} from './stock/wasm-elementwise';
import {replaceWasmProducts} from './stock/wasm-products';

/**
 * Replaces stock tf.js kernels and gradients that are wrong or slow, for every model in the
 * process. Call it after importing your backend; calling it again is harmless. `useBackend` and
 * `useFastestBackend` call it for you.
 */
export function accelerate(): void {
  mendGradients();
  replaceWasmProducts();
  replaceWasmElementwise();
  replaceArithmetic();
  replaceNativePool();
  fuseRectifiers();
  fuseAdam();
}
