import * as tf from '@tensorflow/tfjs-core';

/**
 * A term that a layer adds to the training loss. tf.js asks for it once for each use of the layer,
 * so it answers 0 until the layer runs again or the first answer is disposed.
 */
export class Penalty {
  private answer?: tf.Scalar;

  constructor(private readonly compute: () => tf.Scalar) {}

  get counted(): boolean {
    return this.answer?.isDisposed === false;
  }

  take(): tf.Scalar {
    return this.counted ? tf.scalar(0) : (this.answer = tf.tidy(this.compute));
  }

  renew(): void {
    this.answer = undefined;
  }
}
