// What the builds of the compiled engine share: its C source, and how to compile it.
import {execFileSync} from 'node:child_process';
import {createHash} from 'node:crypto';
import {readdirSync, readFileSync} from 'node:fs';
import {join} from 'node:path';
import {fileURLToPath, URL} from 'node:url';

export const ROOT = fileURLToPath(new URL('..', import.meta.url));
export const SOURCE = join(ROOT, 'src/kernels/engine/c');

export const FLAGS = ['-std=gnu11', '-O2', '-Wall', '-ffp-contract=fast', '-fno-math-errno'];

/** The builds of the kernels for each processor, by the name of the function that each exports. */
const INSTRUCTION_SETS = {
  x64: {
    run_avx512: ['-mavx512f', '-mavx512dq', '-mavx512vl', '-mfma'],
    run_avx2: ['-mavx2', '-mfma'],
  },
  arm64: {run_neon: []},
};

/** Identifies the source, so that a build which is out of date can be told. */
export function sourceHash() {
  const hash = createHash('sha256');
  for (const folder of [SOURCE, join(SOURCE, 'hosts')]) {
    const names = readdirSync(folder).filter((name) => /\.[ch]$/.test(name));
    for (const name of names.sort()) {
      hash.update(readFileSync(join(folder, name), 'utf8').replaceAll('\r\n', '\n'));
    }
  }
  return hash.digest('hex').slice(0, 16);
}

export function compile(compiler, args) {
  execFileSync(compiler, args, {stdio: ['ignore', 'inherit', 'inherit']});
}

/** Compiles all that a native host links with into `folder`, and returns the object files. */
export function compileNative({compiler, arch, flags, folder}) {
  if (!INSTRUCTION_SETS[arch]) throw new Error(`there are no kernels for ${arch} processors`);
  const build = (name, file, more = []) => {
    const object = join(folder, `${name}.o`);
    compile(compiler, [...FLAGS, ...flags, ...more, '-c', join(SOURCE, file), '-o', object]);
    return object;
  };
  return [
    build('native', 'hosts/native.c'),
    ...Object.entries(INSTRUCTION_SETS[arch]).map(([entry, more]) =>
      build(entry, 'kernels.c', [...more, `-DENTRY=${entry}`]),
    ),
  ];
}
