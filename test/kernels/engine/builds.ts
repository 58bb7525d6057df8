import {useNative} from '../../../src/kernels/engine/launch';
import {loadAddon, openRunner, requireAddon} from '../../../src/node/backends/addon';

/** Undefined where it has not been built. CI sets REQUIRE_ADDON, so that it is never skipped there. */
export const addon =
  'fault' in loadAddon() && !process.env.REQUIRE_ADDON ? undefined : requireAddon();

const usual = addon && openRunner(addon, 0, 1);

/** A function that runs an action with the engine's calls going to `runner`, or else to wasm. */
export const through = (runner?) => (action) => {
  useNative(runner);
  try {
    return action();
  } finally {
    useNative(usual);
  }
};

/** The wasm build, and each native one that this processor can run. */
export const builds = Object.fromEntries([
  ['wasm', through()],
  ...(addon?.instructionSets ?? []).map((name, i) => [name, through(openRunner(addon, i, 2))]),
]);
