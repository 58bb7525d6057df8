// Prints what each built entry adds to a bundle, and fails if one pulls in code that it should not.
import assert from 'node:assert';
import {readFileSync} from 'node:fs';
import {gzipSync} from 'node:zlib';
import {buildSync} from 'esbuild';

const kilobytes = (code: string) => ({
  'minified, kB': Math.round(Buffer.byteLength(code) / 1000),
  'gzipped, kB': Math.round(gzipSync(code).length / 1000),
});

const sizes = ['index', 'sbi', 'inference', 'plot', 'node'].map((entry) => {
  // For a browser, bundling fails on any module of Node's.
  const [{text}] = buildSync({
    entryPoints: [`dist/${entry}.mjs`],
    platform: entry === 'node' ? 'node' : 'browser',
    external: ['@tensorflow/*'],
    format: 'esm',
    bundle: true,
    minify: true,
    legalComments: 'none',
    write: false,
  }).outputFiles;
  assert.equal(text.includes('www.w3.org/2000/svg'), entry === 'plot', `plotting code in ${entry}`);
  return [entry, kilobytes(text)];
});
const scriptTag = kilobytes(readFileSync('dist/tfjs-bayes.min.js', 'utf8'));
console.table({...Object.fromEntries(sizes), 'script tag': scriptTag});
