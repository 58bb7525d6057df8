import {mendAddN} from './add-n';
import {mendDilatedConv} from './dilated-conv';
import {mendLog1p} from './log1p';
import {mendPoolGradients} from './pool-gradients';

/** Replaces the kernels and gradients of tf.js that are wrong, or that refuse valid input. */
export function mendTfjs(): void {
  mendPoolGradients();
  mendDilatedConv();
  mendAddN();
  mendLog1p();
}
