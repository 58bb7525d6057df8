import * as tf from '@tensorflow/tfjs-core';
import {accelerate} from '../kernels';

export type BackendName = 'tensorflow' | 'wasm' | 'cpu';

export async function useBackend(name: BackendName): Promise<void> {
  if (name === 'wasm') await import('@tensorflow/tfjs-backend-wasm');
  await tf.setBackend(name);
  accelerate();
}

export async function useFastestBackend(): Promise<BackendName> {
  await useBackend('wasm');
  return 'wasm';
}
