// A posterior made from the public entry alone: diagonal SWAG (Maddox et al. 2019), a Gaussian with
// the mean and variance that each weight had over the last epochs of training.
import * as tf from '@tensorflow/tfjs';
import {Rng, type ModelFunction, type WeightPosterior} from 'tfjs-bayes';

/** For a chain of layers in which only dense layers, with no activation, have weights. */
export class SwagPosterior implements WeightPosterior {
  /** For each call of `record`, every weight of the model. */
  private readonly snapshots: tf.Tensor[][] = [];

  constructor(readonly model: tf.Sequential) {}

  /** Call it at the end of each of the last epochs. */
  record(): void {
    this.snapshots.push(this.model.getWeights().map((weight) => tf.clone(weight)));
  }

  draw(seed: number, index: number): ModelFunction {
    const rng = new Rng(seed, index);
    return this.network((shape) => tf.tensor(rng.normals(tf.util.sizeFromShape(shape)), shape));
  }

  mean(): ModelFunction {
    return this.network((shape) => tf.zeros(shape));
  }

  dispose(): void {
    tf.dispose(this.snapshots);
  }

  private network(noise: (shape: number[]) => tf.Tensor): ModelFunction {
    const weights = tf.tidy(() =>
      this.snapshots[0].map(({shape}, k) => {
        const {mean, variance} = tf.moments(tf.stack(this.snapshots.map((all) => all[k])), 0);
        return tf.add(mean, tf.mul(tf.sqrt(variance), noise(shape)));
      }),
    );
    return ([x]) => {
      let next = 0;
      const through = (input: tf.Tensor, layer: tf.layers.Layer) =>
        layer.weights.length > 0
          ? tf.add(tf.matMul(input, weights[next++]), weights[next++])
          : (layer.apply(input) as tf.Tensor);
      return [this.model.layers.reduce(through, x)];
    };
  }
}
