import * as tf from '@tensorflow/tfjs-core';
import {formatShape} from '../../core/data';
import {LOG_TWO_PI} from '../../core/math/special';
import {dimensionsOf, packedSize} from './layout';

/** Both arguments as matrices, once their shapes are known to agree. */
function asRows(where: string, yTrue: tf.Tensor, yPred: tf.Tensor) {
  const leading = yPred.shape.slice(0, -1);
  const dimensions = dimensionsOf(yPred.shape[yPred.rank - 1]);
  if (dimensions === undefined) {
    throw new Error(
      `${where}: the predictions have shape ${formatShape(yPred.shape)}, but a Gaussian takes ` +
        'D + D(D+1)/2 values a row. End the model with bayes.layers.gaussianHead.',
    );
  }
  const wanted = [...leading, dimensions];
  const isColumn = dimensions === 1 && tf.util.arraysEqual(yTrue.shape, leading);
  if (!isColumn && !tf.util.arraysEqual(yTrue.shape, wanted)) {
    throw new Error(
      `${where}: the targets have shape ${formatShape(yTrue.shape)}, but a head of ` +
        `${dimensions} dimensions needs ${formatShape(wanted)}.`,
    );
  }
  const matrix = (x: tf.Tensor, width: number) => (x.rank === 2 ? x : tf.reshape(x, [-1, width]));
  const targets = matrix(yTrue, dimensions);
  return {dimensions, leading, targets, packed: matrix(yPred, packedSize(dimensions))};
}

/**
 * The negative log density of each row of `yTrue` under the Gaussian that a head packed in `yPred`:
 * ½‖L⁻¹(y − μ)‖² + Σ ln Lᵢᵢ + (D/2) ln 2π.
 *
 * @example
 * model.compile({optimizer: 'adam', loss: bayes.losses.gaussianNll});
 */
export function gaussianNll(yTrue: tf.Tensor, yPred: tf.Tensor): tf.Tensor {
  return tf.tidy(() => {
    const {dimensions, leading, targets, packed} = asRows('gaussianNll', yTrue, yPred);
    // After the means come L₀₀, then each later row of L as its left part and its diagonal entry.
    const sizes = Array.from({length: dimensions}, (_, i) => (i === 0 ? [1] : [i, 1])).flat();
    const [mean, ...pieces] = tf.split(packed, [dimensions, ...sizes], 1);
    const join = (columns: tf.Tensor[]) => (dimensions > 1 ? tf.concat(columns, 1) : columns[0]);
    const cut = (x: tf.Tensor) => (dimensions > 1 ? tf.split(x, dimensions, 1) : [x]);

    const logDiagonal = tf.log(join(pieces.filter((_, k) => k % 2 === 0)));
    // Division's gradient squares the divisor, which underflows for targets in small units.
    const inverse = cut(tf.exp(tf.neg(logDiagonal)));
    const residual = cut(tf.sub(targets, mean));

    // Forward substitution, since tf.js has no triangular solve.
    let whitened = tf.mul(residual[0], inverse[0]);
    for (let i = 1; i < dimensions; i++) {
      const explained = tf.sum(tf.mul(pieces[2 * i - 1], whitened), 1, true);
      whitened = tf.concat([whitened, tf.mul(tf.sub(residual[i], explained), inverse[i])], 1);
    }
    const terms = tf.add(tf.mul(0.5, tf.square(whitened)), logDiagonal);
    const total = tf.reshape(dimensions > 1 ? tf.sum(terms, 1) : terms, leading);
    return tf.add(total, 0.5 * dimensions * LOG_TWO_PI);
  });
}

/** The squared error of a head's means in each row, averaged over the dimensions. */
export function mse(yTrue: tf.Tensor, yPred: tf.Tensor): tf.Tensor {
  return tf.tidy(() => {
    const {dimensions, leading, targets, packed} = asRows('mse', yTrue, yPred);
    const mean = tf.slice(packed, [0, 0], [-1, dimensions]);
    return tf.reshape(tf.mean(tf.square(tf.sub(targets, mean)), 1), leading);
  });
}

// tf.js logs a metric under its function's name, which a minifier would change.
Object.defineProperty(mse, 'name', {value: 'mse'});

export const losses = {gaussianNll};
export const metrics = {mse};
