import * as tf from '@tensorflow/tfjs-core';

/** Whether the active backend is tfjs-node-gpu with a GPU. Without one it runs on the processor. */
export const isUsingCuda = (): boolean => Reflect.get(tf.backend(), 'isUsingGpuDevice') === true;
