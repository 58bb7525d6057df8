import {defineConfig} from 'tsup';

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
  dts: true,
  shims: true,
  clean: true,
  target: 'es2022',
});
