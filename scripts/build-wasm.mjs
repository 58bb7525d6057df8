// Compiles the engine to WebAssembly, and embeds it in src/kernels/engine/module.generated.ts. It
// needs a recent clang (19 works, 14 does not) with lld; CC names the compiler. With --check it
// needs neither, and only fails if that file was built from another source.
import {Buffer} from 'node:buffer';
import {mkdtempSync, readFileSync, rmSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import process from 'node:process';
import {compile, FLAGS, SOURCE, sourceHash} from './engine-source.mjs';

const TARGET = join(SOURCE, '../module.generated.ts');
const DATA_SECTION = 11;

function fail(message) {
  process.stderr.write(`${message}\n`);
  process.exit(1);
}

function* sectionIds(bytes) {
  for (let at = 8; at < bytes.length;) {
    yield bytes[at++];
    let size = 0;
    for (let shift = 0, more = true; more; shift += 7) {
      size |= (bytes[at] & 127) << shift;
      more = bytes[at++] > 127;
    }
    at += size;
  }
}

function build(features) {
  const folder = mkdtempSync(join(tmpdir(), 'engine-'));
  const file = join(folder, 'engine.wasm');
  compile(process.env.CC ?? 'clang', [
    ...[...FLAGS, '--target=wasm32', '-mcpu=mvp', '-ffreestanding', '-nostdlib', ...features],
    ...['-msimd128', '-mbulk-memory', '-mmutable-globals', '-mnontrapping-fptoint'],
    // Engines compile loops best as they are written, and the module is embedded in every bundle.
    ...['-fno-unroll-loops', '-fno-vectorize'],
    '-Wl,--no-entry,--strip-all,--import-memory,--export=__stack_pointer',
    `-Wl,-z,stack-size=16,--max-memory=${2 ** 32}`,
    ...['-o', file, join(SOURCE, 'hosts/wasm.c')],
  ]);
  const bytes = readFileSync(file);
  rmSync(folder, {recursive: true});
  if ([...sectionIds(bytes)].includes(DATA_SECTION)) fail('The module must have no static data.');
  return bytes;
}

function generate() {
  const [plain, relaxed] = [build([]), build(['-mrelaxed-simd'])];
  const memoryImport = Buffer.from('\x06memory\x02');
  const [limits, other] = [plain, relaxed].map(
    (b) => b.indexOf(memoryImport) + memoryImport.length,
  );
  if (limits !== other) fail('The two modules must import their memory at the same place.');
  const kernels = readFileSync(join(SOURCE, 'kernels.c'), 'utf8').matchAll(/^ +KERNEL\((\w+)\)/gm);
  return `// Compiled from ./c by \`npm run build:wasm\`. Do not edit.
export const SOURCE_HASH: string = '${sourceHash()}';

export const KERNELS = [${[...kernels].map(([, name]) => `'${name}'`).join(', ')}] as const;

/** Where both modules have the flags of the memory that they import. */
export const MEMORY_FLAGS_OFFSET = ${limits};

export const SIMD_BASE64: string =
  '${plain.toString('base64')}';

export const RELAXED_SIMD_BASE64: string =
  '${relaxed.toString('base64')}';
`;
}

if (!process.argv.includes('--check')) writeFileSync(TARGET, generate());
else if (!readFileSync(TARGET, 'utf8').includes(`'${sourceHash()}'`)) {
  fail('module.generated.ts is out of date. Run `npm run build:wasm`.');
}
