import * as tf from '@tensorflow/tfjs-core';
import {softplusValue} from '../../tfjs/mends/log1p';
import {runOp} from '../../tfjs/op';
import {operation} from '../operation';

/** Keeps log σ and its gradient finite however negative ρ is. */
export const MIN_STD = 1e-12;

/** log(1 + eˣ), with a finite value and gradient for every finite x. */
export const softplus = operation(<T extends tf.Tensor>(x: T): T =>
  runOp({x}, () => ({
    value: softplusValue(x),
    save: [x],
    gradients: (dy, [x]) => ({x: () => tf.mul(dy, tf.sigmoid(x))}),
  })),
);

/** σ = softplus(ρ) + MIN_STD. */
export const stdFromRho = operation((rho: tf.Tensor): tf.Tensor => tf.add(softplus(rho), MIN_STD));
