import * as tf from '@tensorflow/tfjs-core';

/** How many gradients are being taken of the ops that run now. Inside a kernel, none is. */
export const tapeDepth = (): number =>
  tf.engine().isTapeOn() ? tf.engine().state.gradientDepth : 0;
