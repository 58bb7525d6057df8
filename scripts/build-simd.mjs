// Compiles src/kernels/assembly into src/kernels/simd/module.generated.ts.
// With --check it writes nothing, and fails if that file is out of date.
import {Buffer} from 'node:buffer';
import {readFileSync, writeFileSync} from 'node:fs';
import process from 'node:process';
import {fileURLToPath, URL} from 'node:url';
import asc from 'assemblyscript/asc';
import binaryen from 'assemblyscript/binaryen';

const baseDir = fileURLToPath(new URL('../src/kernels/assembly', import.meta.url));
const target = new URL('../src/kernels/simd/module.generated.ts', import.meta.url);

function fail(message) {
  process.stderr.write(`${message}\n`);
  process.exit(1);
}

/** Engines do not inline, and a call in a vector loop spills every register. */
const inlineHelpers = {
  afterCompile(module) {
    binaryen.setAlwaysInlineMaxSize(150);
    module.runPasses(['inlining-optimizing']);
  },
};

const files = {};
const {error, stderr} = await asc.main(
  ['index.ts', '--baseDir', baseDir, '--outFile', 'wasm', '--textFile', 'text', '-O3']
    .concat(['--enable', 'simd', '--runtime', 'stub', '--noAssert', '--disableWarning', '112'])
    .concat(['--importMemory', '--noExportMemory']),
  {writeFile: (name, contents) => void (files[name] = contents), transforms: [inlineHelpers]},
);
if (error) fail(stderr.toString() || error.message);
if (/\((data|global) /.test(files.text)) fail('The module must keep no data of its own.');

// TypeScript then checks the number of arguments in each call.
const signatures = [...files.text.matchAll(/\(export "(\w+)" \(func (\S+)\)\)/g)].map(
  ([, name, id]) => {
    const header = files.text.split('\n').find((line) => line.startsWith(` (func ${id} `));
    const parameters = header.match(/\(param /g).map((_, i) => `p${i}: number`);
    return `  ${name}(${parameters.join(', ')}): ${header.includes('(result') ? 'number' : 'void'};`;
  },
);

const source = `// Compiled from src/kernels/assembly by \`npm run build:simd\`. Do not edit.
export interface SimdFunctions {
${signatures.join('\n')}
}

export const MODULE_BASE64: string =
  '${Buffer.from(files.wasm).toString('base64')}';
`;

if (!process.argv.includes('--check')) writeFileSync(target, source);
else if (readFileSync(target, 'utf8') !== source) {
  fail('module.generated.ts is out of date. Run `npm run build:simd`.');
}
