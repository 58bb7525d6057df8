import {defineConfig} from 'tsup';
import {buildScriptTag} from './scripts/script-tag';

// d3 ships ES modules only, which the CommonJS build could not load everywhere. The four functions
// from @stdlib would install over 200 packages.
const BUNDLED = [/^d3-/, 'internmap', /^@stdlib\//];

/** Lets an app's bundler drop the bundled CommonJS modules that the app does not use. */
const markPure = (code: string) =>
  code
    .replace(/^(var require_\w+ = )(__commonJS\()/gm, '$1/* @__PURE__ */ $2')
    .replace(/^(var import_\w+ = )(__toESM\()/gm, '$1/* @__PURE__ */ $2/* @__PURE__ */ ');

export default defineConfig({
  entry: {
    index: 'src/index.ts',
    sbi: 'src/sbi/index.ts',
    inference: 'src/inference/index.ts',
    plot: 'src/plot/index.ts',
    node: 'src/node/index.ts',
  },
  format: ['esm', 'cjs'],
  // Entries share chunks, so that each layer class exists once.
  splitting: true,
  dts: {compilerOptions: {stripInternal: true}},
  shims: true,
  clean: true,
  target: 'es2022',
  noExternal: BUNDLED,
  plugins: [{name: 'mark-pure', renderChunk: (code) => ({code: markPure(code)})}],
  onSuccess: buildScriptTag,
});
