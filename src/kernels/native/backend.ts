import * as tf from '@tensorflow/tfjs-core';

/** The parts of tfjs-node's backend that are used here. */
interface NativeBackend extends tf.KernelBackend {
  isUsingGpuDevice: boolean;
}

/** Whether tfjs-node is active, with its tensors in host memory. */
export const nativeCpu = (): boolean =>
  tf.getBackend() === 'tensorflow' && !(tf.backend() as NativeBackend).isUsingGpuDevice;
