import type {WebGPUBackend} from '@tensorflow/tfjs-backend-webgpu';
import * as tf from '@tensorflow/tfjs-core';
import {MENDED} from '../registry';

/**
 * When the GPU refuses a shader or runs out of memory, tf.js carries on with whatever its buffers
 * held. This makes the next read of a tensor reject instead.
 */
export function reportWebGpuErrors(): void {
  const backend = tf.engine().registry.webgpu as WebGPUBackend | undefined;
  if (!backend || MENDED in backend) return;
  let failure: string | undefined;
  backend.device.addEventListener('uncapturederror', (event) => {
    failure ??= (event as GPUUncapturedErrorEvent).error.message;
  });
  const behind = backend.read.bind(backend);
  const read: typeof behind = async (dataId) => {
    const values = await behind(dataId);
    if (failure === undefined) return values;
    const reason = failure.split('\n')[0];
    failure = undefined;
    throw new Error(`WebGPU failed, so its latest results are wrong: ${reason}`);
  };
  Object.assign(backend, {read, [MENDED]: true});
}
