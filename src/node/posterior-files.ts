import {basename, join} from 'node:path';
import {refuse} from '../core/options';
import type {Saved} from '../sbi/encoding';
import {readPosterior, type LoadOptions} from '../sbi/posteriors/load';
import type {Posterior} from '../sbi/posteriors/posterior';
import {writeFilesAtomically} from './atomic';
import {explained} from './failure';
import {checkPath, readJson} from './model-files';

const POSTERIOR_FILE = 'posterior.json';

/**
 * Writes a posterior of `tfjs-bayes/sbi`, its networks included, to `posterior.json` in `directory`.
 * If it fails, an earlier copy stays whole.
 */
export async function savePosterior(posterior: Posterior, directory: string): Promise<void> {
  const where = 'savePosterior';
  checkPath(where, directory);
  if (typeof posterior?.checkObservation !== 'function') {
    refuse(where, 'the posterior', 'what `await sbi.npe(...)` or its like returns', posterior);
  }
  const files = {[POSTERIOR_FILE]: JSON.stringify(posterior)};
  await explained(`${where}: cannot write to ${directory}`, () =>
    writeFilesAtomically(directory, files),
  );
}

/** Reads what `savePosterior` wrote, from its directory or its `posterior.json`. */
export async function loadPosterior<P extends Posterior = Posterior>(
  directory: string,
  options: LoadOptions = {},
): Promise<P> {
  const where = 'loadPosterior';
  checkPath(where, directory);
  const path = basename(directory) === POSTERIOR_FILE ? directory : join(directory, POSTERIOR_FILE);
  const json = await explained(`${where}: cannot load ${directory}`, () => readJson(path));
  return readPosterior(`${where}: cannot load ${directory}`, json as Saved, options) as P;
}
