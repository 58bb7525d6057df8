import util from 'node:util';
import * as tf from '@tensorflow/tfjs-core';
import {checkChoice} from '../core/options';
import {accelerate} from '../kernels';
import {loadAddon} from './addon';

export type BackendName = 'tensorflow' | 'wasm' | 'cpu';

/** Fastest first. */
const PACKAGES: Record<BackendName, string[]> = {
  tensorflow: ['@tensorflow/tfjs-node-gpu', '@tensorflow/tfjs-node'],
  wasm: ['@tensorflow/tfjs-backend-wasm'],
  cpu: ['@tensorflow/tfjs-backend-cpu'],
};

/** tfjs-node's ops call these two. From Node 23 one is gone and the other prints a warning. */
function restoreUtilHelpers(): void {
  if ('isNullOrUndefined' in util) return;
  const isNullOrUndefined = (value: unknown) => value == null;
  Object.assign(util, {isNullOrUndefined, isArray: Array.isArray});
}

/** Switches to a registered backend and runs one op, since some only fail then. */
async function start(name: BackendName): Promise<void> {
  if (!(await tf.setBackend(name))) throw new Error('it could not be initialized');
  tf.tidy(() => tf.add(1, 1).dataSync());
}

function isAbsent(error: unknown, pkg: string): boolean {
  const {code = '', message} = error as NodeJS.ErrnoException;
  return code.endsWith('MODULE_NOT_FOUND') && message.split('\n')[0].includes(`'${pkg}'`);
}

/** Tries each package of a backend. `faults` gains a line for each one installed but broken. */
async function load(name: BackendName, faults: string[]): Promise<boolean> {
  loadAddon();
  if (name === 'tensorflow') restoreUtilHelpers();
  const previous = tf.getBackend();
  // A backend that the user imported is used as it is.
  for (const pkg of tf.findBackendFactory(name) ? [undefined] : PACKAGES[name]) {
    try {
      if (pkg) await import(pkg);
      await start(name);
      accelerate();
      return true;
    } catch (error) {
      if (pkg && isAbsent(error, pkg)) continue;
      const reason = (error as Error).message.split('\n')[0].trim();
      faults.push(`${pkg ?? `The ${name} backend`} is installed but does not work: ${reason}`);
      // Or tf.js would go on choosing it.
      if (tf.findBackendFactory(name)) tf.removeBackend(name);
    }
  }
  if (previous && tf.findBackendFactory(previous)) await tf.setBackend(previous);
  return false;
}

/**
 * Loads a tf.js backend, makes it the active one and calls `accelerate()`.
 *
 * @param name `'tensorflow'` (tfjs-node-gpu, or else tfjs-node), `'wasm'` or `'cpu'`.
 * @throws if its package is missing or broken. The backend in use then stays active.
 */
export async function useBackend(name: BackendName): Promise<void> {
  checkChoice('useBackend', 'the backend', name, Object.keys(PACKAGES));
  const faults: string[] = [];
  if (await load(name, faults)) return;
  const cause = faults.join('\n') || `Run \`npm install ${PACKAGES[name].at(-1)}\`.`;
  throw new Error(`useBackend: the '${name}' backend is not available. ${cause}`);
}

/**
 * Activates the first backend that works, of tfjs-node-gpu, tfjs-node, wasm and plain JavaScript,
 * calls `accelerate()` and returns the backend's name. It warns of a package that is installed but
 * broken, and when only plain JavaScript is left.
 */
export async function useFastestBackend(): Promise<BackendName> {
  const faults: string[] = [];
  const advice = `Run \`npm install ${PACKAGES.wasm[0]}\`.`;
  for (const name of Object.keys(PACKAGES) as BackendName[]) {
    if (!(await load(name, faults))) continue;
    if (name === 'cpu') faults.push(`Plain JavaScript is very slow. ${advice}`);
    if (faults.length > 0) console.warn(`useFastestBackend: using '${name}'. ${faults.join('\n')}`);
    return name;
  }
  throw new Error([`useFastestBackend: no backend is available. ${advice}`, ...faults].join('\n'));
}
