import * as tf from '@tensorflow/tfjs-core';
import {poolInfo} from '../geometry';
import {execute, nativeTakes, onceTried, ONEDNN} from '../native/backend';
import {replaceKernel} from '../../tfjs/registry';

/** Below this many values, oneDNN's fixed cost outweighs its speed. */
const LARGE = 2 ** 16;

/** oneDNN's max-pool, or with `dy` its gradient. */
function pool(x: tf.Tensor, attrs: tf.MaxPoolAttrs, dy?: tf.Tensor): tf.Tensor {
  const {filterHeight, filterWidth, strideHeight, strideWidth, padInfo} = poolInfo(x, attrs);
  const attributes = {
    ksize: [1, filterHeight, filterWidth, 1],
    strides: [1, strideHeight, strideWidth, 1],
    padding: padInfo.type,
    workspace_enabled: true,
    ...ONEDNN,
  };
  return tf.tidy(() => {
    const [y, winners] = execute('_MklNativeMaxPool', attributes, [x], 2);
    return dy ? execute('_MklNativeMaxPoolGrad', attributes, [x, y, dy, winners])[0] : y;
  });
}

const poolWorks = onceTried(() => {
  const x = tf.tensor4d([-3, -1, -4, -2], [1, 2, 2, 1]);
  const attrs = {filterSize: 2, strides: 2, pad: 'valid'} as const;
  const y = pool(x, attrs);
  return tf.util.arraysEqual([...y.dataSync(), ...pool(x, attrs, y).dataSync()], [-1, 0, -1, 0, 0]);
});

function fastPool(x: tf.Tensor, attrs: tf.MaxPoolAttrs, dy?: tf.Tensor): tf.Tensor | undefined {
  const suits = x.size >= LARGE && typeof attrs.pad === 'string' && nativeTakes(x, dy);
  const any = suits && poolInfo(x, attrs).outShape.every((size) => size > 0);
  return any && poolWorks() ? pool(x, attrs, dy) : undefined;
}

/** TensorFlow picks oneDNN's max-pool in graphs only. Its gradient is several times faster. */
export function replaceNativePool(): void {
  replaceKernel<tf.MaxPoolAttrs>(tf.MaxPool, 'tensorflow', ({x}, attrs) => fastPool(x, attrs));
  replaceKernel<tf.MaxPoolAttrs>(tf.MaxPoolGrad, 'tensorflow', ({input, dy}, attrs) =>
    fastPool(input, attrs, dy),
  );
}
