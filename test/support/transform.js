const {transformSync} = require('esbuild');

module.exports = {
  process: (source, sourcefile) =>
    transformSync(source, {
      sourcefile,
      loader: 'ts',
      format: 'cjs',
      target: 'node20',
      sourcemap: 'inline',
      supported: {'dynamic-import': false},
      tsconfigRaw: {compilerOptions: {useDefineForClassFields: false}},
    }),
};
