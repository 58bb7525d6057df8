import * as tf from '@tensorflow/tfjs-core';

/** Refuses a backend that would round every value to three digits, and overflow above 65,504. */
export function checkPrecision(where: string): void {
  // The backend's own floatPrecision() is no guide: its trial runs on the CPU.
  if (tf.getBackend() !== 'webgl' || tf.env().getBool('WEBGL_RENDER_FLOAT32_ENABLED')) return;
  throw new Error(
    `${where}: WebGL is using half precision (16-bit textures), which cannot hold the small ` +
      "variances of a Bayesian network. Use the 'wasm' or 'webgpu' backend, or turn off " +
      'WEBGL_FORCE_F16_TEXTURES if you set it.',
  );
}
