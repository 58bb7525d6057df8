import {execFile} from 'node:child_process';
import {mkdtemp, rm} from 'node:fs/promises';
import {availableParallelism, tmpdir} from 'node:os';
import {join} from 'node:path';
import {promisify} from 'node:util';
import {sum} from 'd3-array';

const run = promisify(execFile);

/** Runs peak.c on all cores at once, and describes the result. */
export async function measurePeak(): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), 'peak-'));
  const program = join(folder, 'peak');
  const target = process.arch === 'x64' ? '-march=native' : '-mcpu=native';
  try {
    const flags = ['-O3', target, '-ffp-contract=fast', '-o', program];
    await run(process.env.CC ?? 'cc', [...flags, join(__dirname, 'peak.c')]);
    const cores = await Promise.all(
      Array.from({length: availableParallelism()}, () => run(program)),
    );
    const peak = sum(cores, ({stdout}) => Number(stdout));
    return `Measured peak: ${Math.round(peak)} GFLOP/s in float32, on ${cores.length} cores.`;
  } catch (error) {
    return `The peak was not measured: ${(error as Error).message.split('\n')[0]}`;
  } finally {
    await rm(folder, {recursive: true});
  }
}
