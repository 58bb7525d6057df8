import {mendTfjs} from '../tfjs/mends';
import {addRoutes} from './table';

/**
 * Turns on the library's compiled kernels, and replaces those of tf.js that are wrong or slow, for
 * every model in the process. Call it after importing your backend; calling it again is harmless.
 * `useBackend` and `useFastestBackend` call it for you.
 */
export function accelerate(): void {
  mendTfjs();
  addRoutes();
}
