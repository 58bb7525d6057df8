import fs from 'node:fs';
import {mkdir, rm, stat, writeFile} from 'node:fs/promises';
import {basename, dirname, join, posix} from 'node:path';
import {exclusively, otherSaves, stagingName} from './staging';

/**
 * A file's bytes or text. A file that names other files of the same save is a function, which must
 * pass each name, relative to its own folder, through `locate`.
 */
export type Content = string | Uint8Array | ((locate: (name: string) => string) => string);

/** Contents by path within a directory, with `/` between folders. The entry point comes last. */
export type Files = Record<string, Content>;

/** A copy of the replaced entry file, from which the next save clears up if this one is killed. */
const OLD_ENTRY = 'old';

/** Writes everything into the staging folder, and returns the renames that put it in place. */
async function stage(directory: string, staging: string, files: Files) {
  const hasIndex = Object.values(files).some((content) => typeof content === 'function');
  const [redirects, replacements]: [from: string, to: string][][] = [[], []];
  for (const [name, content] of Object.entries(files)) {
    const [path, staged] = [join(directory, name), join(directory, staging, 'new', name)];
    await mkdir(dirname(staged), {recursive: true});
    const bytes = typeof content === 'function' ? content((file) => file) : content;
    await writeFile(staged, bytes, {flush: true});
    if (typeof content === 'function') {
      const folder = posix.dirname(name);
      const locate = (file: string) => posix.relative(folder, `${staging}/new/${folder}/${file}`);
      await writeFile(`${staged}.redirect`, content(locate), {flush: true});
      redirects.unshift([`${staged}.redirect`, path]);
    }
    // The redirects point at the staged files, so those stay where they are and copies move.
    if (hasIndex) await writeFile(`${staged}.copy`, bytes, {flush: true});
    replacements.push([hasIndex ? `${staged}.copy` : staged, path]);
  }
  return [...redirects, ...replacements];
}

const isFolder = (path: string) => fs.statSync(path, {throwIfNoEntry: false})?.isDirectory();

function removeWithEmptyFolder(path: string): void {
  if (!isFolder(dirname(path))) return;
  fs.rmSync(path, {force: true});
  if (fs.readdirSync(dirname(path)).length === 0) fs.rmdirSync(dirname(path));
}

/** Drafts that version 0.1.0 left beside `name` when it was killed. */
function oldDrafts(directory: string, name: string): string[] {
  const folder = dirname(join(directory, name));
  return fs
    .readdirSync(folder)
    .filter((file) => /^(.*)\.\w{8}(-\w{4}){3}-\w{12}\.tmp$/.exec(file)?.[1] === basename(name))
    .map((file) => join(folder, file));
}

/**
 * Replaces `files` so that, whenever the process dies and whatever other saves overlap, the last of
 * them and all that it names are the old ones or the new ones.
 *
 * The new files are first written whole into a staging folder. One rename then points the entry file
 * at them. Only after that are the old files replaced, and the entry file pointed back.
 *
 * @param obsolete lists the paths of old files that the new ones do not replace, given the path of an old
 *   entry file, which may not exist. They are removed, and so are the folders that this leaves empty.
 */
export async function writeFilesAtomically(
  directory: string,
  files: Files,
  obsolete: (oldEntry: string) => string[] = () => [],
): Promise<void> {
  const names = Object.keys(files);
  const entry = join(directory, names[names.length - 1]);
  const staging = stagingName(basename(entry));
  let leftovers = [join(directory, staging)];
  try {
    const renames = await stage(directory, staging, files);
    await exclusively(directory, staging, () => {
      for (const [, to] of renames) fs.mkdirSync(dirname(to), {recursive: true});
      const folder = renames.find(([, to]) => isFolder(to));
      if (folder) throw new Error(`${folder[1]} is a folder, where a file must go.`);
      const dead = otherSaves(directory, staging).flatMap(({path, isDead}) => (isDead ? path : []));
      const oldEntries = [entry, ...dead.map((path) => join(path, OLD_ENTRY))];
      const unneeded = oldEntries.flatMap((path) => obsolete(path));
      if (unneeded.length > 0 && fs.existsSync(entry)) {
        fs.copyFileSync(entry, join(directory, staging, OLD_ENTRY));
      }
      for (const [from, to] of renames) {
        fs.renameSync(from, to);
        // If a later rename fails, the entry file still needs the staging folder.
        leftovers = [];
      }
      unneeded.forEach(removeWithEmptyFolder);
      const drafts = names.flatMap((name) => oldDrafts(directory, name));
      leftovers = [join(directory, staging), ...dead, ...drafts];
    });
  } finally {
    await Promise.allSettled(leftovers.map((path) => rm(path, {recursive: true, force: true})));
  }
}

const MAX_READS = 1000;

/**
 * The result of `read`, which reads the file at `entry` and those that it names. It is read again if a
 * save replaced them meanwhile, so `read` must make nothing that needs disposing.
 */
export async function readConsistently<T>(entry: string, read: () => Promise<T>): Promise<T> {
  const identity = () => stat(entry, {bigint: true}).then(({ino, ctimeNs}) => `${ino} ${ctimeNs}`);
  for (let attempt = 0; attempt < MAX_READS; attempt++) {
    const before = await identity();
    const result = read();
    await Promise.allSettled([result]);
    if ((await identity()) === before) return result;
  }
  throw new Error(`${basename(entry)} is being saved again faster than it can be read.`);
}
