import * as tf from '@tensorflow/tfjs';
import '@tensorflow/tfjs-backend-wasm';

test('importing the library adds the four kernels that wasm lacks, and replaces none', () => {
  const before = new Set(tf.getKernelsForBackend('wasm'));
  jest.requireActual('tfjs-bayes');
  const added = tf.getKernelsForBackend('wasm').filter((kernel) => !before.has(kernel));
  expect(added.map(({kernelName}) => kernelName).sort()).toEqual([
    'Conv2DBackpropFilter',
    'DepthwiseConv2dNativeBackpropFilter',
    'DepthwiseConv2dNativeBackpropInput',
    'UnsortedSegmentSum',
  ]);
  expect(tf.getKernelsForBackend('wasm')).toHaveLength(before.size + 4);
});
