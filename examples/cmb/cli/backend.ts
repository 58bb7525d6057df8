import type {BackendName} from 'tfjs-bayes/node';

/** Returns the backend's name. tf.js takes a while to load, so call this once the flags are checked. */
export async function startBackend(wanted: BackendName | 'auto'): Promise<BackendName> {
  const {useBackend, useFastestBackend} = await import('tfjs-bayes/node');
  if (wanted === 'auto') return useFastestBackend();
  await useBackend(wanted);
  return wanted;
}
