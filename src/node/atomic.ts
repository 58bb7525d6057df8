import {randomUUID} from 'node:crypto';
import {mkdir, rename, rm, writeFile} from 'node:fs/promises';
import {dirname, join} from 'node:path';

/**
 * Writes `files`, keyed by their paths within `directory`. All are on disk under other names before
 * the first replaces an earlier copy, so a full disk or a failed write loses nothing. They are put
 * in place in order: list the one that names the others last.
 */
export async function writeFilesAtomically(
  directory: string,
  files: Record<string, string | Uint8Array>,
): Promise<void> {
  const staged = Object.entries(files).map(([name, content]) => {
    const path = join(directory, name);
    return {path, content, draft: `${path}.${randomUUID()}.tmp`};
  });
  try {
    for (const {draft, content} of staged) {
      await mkdir(dirname(draft), {recursive: true});
      await writeFile(draft, content, {flush: true});
    }
    for (const {draft, path} of staged) await rename(draft, path);
  } finally {
    await Promise.allSettled(staged.map(({draft}) => rm(draft, {force: true})));
  }
}
