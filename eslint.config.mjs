import js from '@eslint/js';
import ts from 'typescript-eslint';

// A folder of src/ imports only from the rows above its own.
const rows = [
  ['core'],
  ['tfjs'],
  ['kernels'],
  ['distributions'],
  ['layers'],
  ['training', 'prediction', 'convert'],
  ['laplace', 'evaluation', 'inference'],
  ['sbi', 'plot'],
  ['node'],
];

const forbid = (...patterns) => ({'no-restricted-imports': ['error', {patterns}]});

const layering = rows.flatMap((row, level) =>
  row.map((folder) => {
    const below = [...rows.slice(level).flat(), 'index'].filter((other) => other !== folder);
    const patterns = [
      {regex: `^(\\.\\./)+(${below.join('|')})(/|$)`, message: 'Import only from the rows above.'},
      {regex: '^(tfjs-bayes|@tensorflow/tfjs$)', message: 'Import from the peers or by path.'},
    ];
    if (folder !== 'node') patterns.push({regex: '^node:', message: 'This runs in browsers too.'});
    return {files: [`src/${folder}/**`], rules: forbid(...patterns)};
  }),
);

export default ts.config(
  {ignores: ['dist', 'coverage', 'runs', '**/*.generated.ts']},
  js.configs.recommended,
  ts.configs.recommended,
  {rules: {'no-nested-ternary': 'error', eqeqeq: ['error', 'smart']}},
  ...layering,
  {
    files: ['examples/**', 'bench/**'],
    rules: forbid({regex: '/src/', message: 'Use the public entries.'}),
  },
  {
    files: ['**/*.js'],
    languageOptions: {sourceType: 'commonjs'},
    rules: {'@typescript-eslint/no-require-imports': 'off'},
  },
);
