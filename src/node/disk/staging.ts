// Each save writes into a staging folder of its own, whose name says which process owns it. So later
// saves can tell a live one from one that was killed, and never wait for the dead. Lock-file packages
// wait for a timeout instead, and their signal handlers keep Ctrl-C from stopping a long computation.
import {createHash, randomBytes} from 'node:crypto';
import fs from 'node:fs';
import {hostname} from 'node:os';
import {join} from 'node:path';
import {setTimeout as sleep} from 'node:timers/promises';

/** These settle the cases where the owner cannot be asked, as when it is on another machine. */
const MAX_SAVE_MILLISECONDS = 3600_000;
const MAX_LOCK_MILLISECONDS = 10_000;
const LOCK = 'lock';

/** Captures the file that is being saved, the owner's machine and its process id. */
export const STAGING_NAME = /^([^/\\]+)\.([0-9a-f]{8})-(\d+)-[0-9a-f]{12}\.tmp$/;

const machine = () => createHash('sha256').update(hostname()).digest('hex').slice(0, 8);

export const stagingName = (file: string): string =>
  `${file}.${machine()}-${process.pid}-${randomBytes(6).toString('hex')}.tmp`;

function hasExited(pid: number): boolean {
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}

const ageOf = (path: string) =>
  Date.now() - (fs.statSync(path, {throwIfNoEntry: false})?.mtimeMs ?? -Infinity);

/** The staging folders of the other saves of the same file as `own`. */
export function otherSaves(directory: string, own: string): {path: string; isDead: boolean}[] {
  const ownFile = STAGING_NAME.exec(own)?.[1];
  return fs.readdirSync(directory).flatMap((name) => {
    const [, file, host, pid] = STAGING_NAME.exec(name) ?? [];
    if (file !== ownFile || name === own) return [];
    const path = join(directory, name);
    const isGone = host === machine() && hasExited(Number(pid));
    return [{path, isDead: isGone || ageOf(path) > MAX_SAVE_MILLISECONDS}];
  });
}

/** Runs `action`, which must be quick and synchronous, while no other save of that file runs its own. */
export async function exclusively<T>(directory: string, own: string, action: () => T): Promise<T> {
  const lock = join(directory, own, LOCK);
  for (;;) {
    // Of two saves that both raise their flag and then look, at least one sees the other.
    fs.writeFileSync(lock, '');
    try {
      const isTaken = otherSaves(directory, own).some(
        ({path, isDead}) => !isDead && ageOf(join(path, LOCK)) < MAX_LOCK_MILLISECONDS,
      );
      if (!isTaken) return action();
    } finally {
      fs.rmSync(lock);
    }
    await sleep(20 * Math.random());
  }
}
