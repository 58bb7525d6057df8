import {defineConfig} from 'tsup';
import {bundleStdlib} from './scripts/bundle-stdlib';
import {buildScriptTag} from './scripts/script-tag';

// d3 ships ES modules only, which the CommonJS build could not load everywhere, so it is bundled.
const BUNDLED = [/^d3-/, 'internmap'];

// The addon's loader needs __dirname. tsup's own shim would put Node's modules in a chunk that browsers load.
const DIRNAME = `import {dirname as __folderOf} from 'node:path';
import {fileURLToPath as __pathOf} from 'node:url';
const __dirname = __folderOf(__pathOf(import.meta.url));
`;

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
  clean: true,
  target: 'es2022',
  noExternal: BUNDLED,
  esbuildPlugins: [bundleStdlib],
  plugins: [
    {
      name: 'dirname',
      renderChunk: (code, {path}) =>
        path.endsWith('node.mjs') ? {code: DIRNAME + code} : undefined,
    },
  ],
  onSuccess: buildScriptTag,
});
