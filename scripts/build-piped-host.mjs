// Builds the test host of the kernels for test/kernels/engine/native-builds.slow.ts, on x64 Linux.
// Usage: node scripts/build-piped-host.mjs sanitized|neon OUTPUT
import {dirname, join} from 'node:path';
import process from 'node:process';
import {compile, compileNative, FLAGS, ROOT} from './engine-source.mjs';

const TARGETS = {
  sanitized: {
    compiler: 'clang',
    arch: 'x64',
    flags: ['-O1', '-fsanitize=address,undefined', '-fno-sanitize-recover=all'],
  },
  neon: {compiler: 'aarch64-linux-gnu-gcc', arch: 'arm64', flags: ['-static']},
};

const [name, output] = process.argv.slice(2);
const {compiler, arch} = TARGETS[name];
// Even small calls use the threads, and scratch memory is allocated afresh at its exact size.
const flags = [...TARGETS[name].flags, '-DTHREADED_WORK=0', '-DKEPT_BYTES=0'];
const objects = compileNative({compiler, arch, flags, folder: dirname(output)});
const host = join(ROOT, 'test/kernels/engine/piped-host.c');
compile(compiler, [...FLAGS, ...flags, '-pthread', '-o', output, host, ...objects]);
