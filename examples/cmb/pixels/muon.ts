import * as tf from '@tensorflow/tfjs';

const MOMENTUM = 0.95;
/** Of the polynomial that each Newton–Schulz step applies to the singular values. */
const [LINEAR, CUBIC, QUINTIC] = [3.4445, -4.775, 2.0315];
const NEWTON_SCHULZ_STEPS = 5;
/** Adam's steps have about this RMS, so that one learning rate serves both (Liu et al. 2025). */
const STEP_RMS = 0.2;

/** A tall matrix with the same singular vectors, and singular values near 1. */
export function orthogonalize(matrix: tf.Tensor2D): tf.Tensor2D {
  let x = matrix.div<tf.Tensor2D>(matrix.square().sum().sqrt().add(1e-12));
  for (let step = 0; step < NEWTON_SCHULZ_STEPS; step++) {
    const gram = tf.matMul(x, x, true);
    const higher = gram.mul(CUBIC).add(gram.matMul(gram).mul(QUINTIC));
    x = x.mul(LINEAR).add(x.matMul(higher));
  }
  return x;
}

/**
 * Muon (Jordan et al. 2024) for the means of convolution kernels, and Adam for all other weights.
 * Muon moves a kernel equally far in every direction of its gradient, weak or strong.
 */
export class Muon extends tf.AdamOptimizer {
  /** One for each variable, laid out as Adam's moments are, so that checkpoints keep them. */
  private velocities: {variable: tf.Variable}[] = [];

  override applyGradients(gradients: {name: string; tensor: tf.Tensor}[]): void {
    const forAdam = gradients.map(({name, tensor}, i) => {
      const weights = tf.engine().registeredVariables[name];
      this.velocities[i] ??= {variable: tf.tidy(() => tf.zerosLike(weights).variable(false))};
      if (weights.rank !== 4 || name.includes('Rho')) return {name, tensor};
      tf.tidy(() => this.step(weights, this.velocities[i].variable, tensor));
      // Adam skips a variable that has no gradient, though its types do not say so.
      return {name, tensor: undefined as unknown as tf.Tensor};
    });
    super.applyGradients(forAdam);
  }

  private step(weights: tf.Variable, velocity: tf.Variable, gradient: tf.Tensor): void {
    velocity.assign(velocity.mul(MOMENTUM).add(gradient));
    const nesterov = velocity.mul(MOMENTUM).add(gradient);
    const matrix = nesterov.reshape<tf.Tensor2D>([-1, weights.shape[3]!]);
    const length = this.learningRate * STEP_RMS * Math.sqrt(Math.max(...matrix.shape));
    weights.assign(weights.sub(orthogonalize(matrix).reshape(weights.shape).mul(length)));
  }

  override dispose(): void {
    super.dispose();
    tf.dispose(this.velocities.map(({variable}) => variable));
  }
}
