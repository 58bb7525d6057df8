import * as tf from '@tensorflow/tfjs-core';

/** The limits that tf.js raises in a browser. The defaults hold no tensor above 128 MB. */
const LIMITS = [
  'maxBufferSize',
  'maxStorageBufferBindingSize',
  'maxComputeWorkgroupStorageSize',
  'maxComputeWorkgroupsPerDimension',
  'maxComputeWorkgroupSizeX',
  'maxComputeInvocationsPerWorkgroup',
] as const;

/**
 * Registers tf.js's WebGPU backend on the `webgpu` package. The backend registers itself only where
 * `navigator.gpu` exists when it is first imported.
 */
export async function registerWebGpu(): Promise<void> {
  const {WebGPUBackend} = await import('@tensorflow/tfjs-backend-webgpu');
  if (tf.findBackendFactory('webgpu')) return;
  const {create, globals} = await import('webgpu');
  const gpu = create([]);
  const adapter = await gpu.requestAdapter({powerPreference: 'high-performance'});
  if (!adapter) throw new Error('no GPU was found. On Linux, WebGPU needs a Vulkan driver.');
  const requiredLimits = Object.fromEntries(LIMITS.map((name) => [name, adapter.limits[name]]));
  const device = await adapter.requestDevice({requiredLimits});
  // tf.js reads these globals. They also keep `gpu` alive: Node crashes if it is collected.
  if (!globalThis.navigator) Object.assign(globalThis, {navigator: {}});
  Object.assign(globalThis, globals);
  Object.assign(globalThis.navigator, {gpu});
  tf.registerBackend('webgpu', () => new WebGPUBackend(device, adapter.info));
}
