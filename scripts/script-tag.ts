import {readdirSync, readFileSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {build, type Plugin} from 'esbuild';

const NEEDS_TF = 'tfjs-bayes needs tf.js with its layers: put the script tag of tf.min.js first.';

const pageTf: Plugin = {
  name: 'page-tf',
  setup(builder) {
    builder.onResolve({filter: /^@tensorflow\//}, () => ({path: 'tf', namespace: 'page'}));
    builder.onLoad({filter: /^tf$/, namespace: 'page'}, () => ({
      contents: `if (!globalThis.tf?.layers) throw new Error('${NEEDS_TF}'); module.exports = globalThis.tf;`,
    }));
  },
};

/** The licences of the packages behind these files, each text once. */
function licences(files: string[]): string {
  const folders = new Set(
    files.flatMap((file) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []),
  );
  const holders = new Map<string, string[]>();
  for (const folder of [...folders].sort()) {
    const {name, license, author} = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    const texts = readdirSync(folder)
      .filter((file) => /^(licen[cs]e|notice)/i.test(file))
      .map((file) => readFileSync(join(folder, file), 'utf8'));
    const text = texts.join('\n') || `${license} licence, by ${author.name ?? author}.\n`;
    holders.set(text, [...(holders.get(text) ?? []), name]);
  }
  return [...holders].map(([text, names]) => `${names.join(', ')}\n\n${text}`).join('\n\n');
}

/** A page reads a script in its own encoding, and esbuild leaves regular expressions unescaped. */
const toAscii = (code: string) =>
  code.replace(
    /[\x80-\uffff]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

/** Builds the file that defines the global `bayes`. It bundles every package that `dist` does. */
export async function buildScriptTag(): Promise<void> {
  const {metafile, outputFiles} = await build({
    entryPoints: ['src/global.ts'],
    outfile: 'dist/tfjs-bayes.min.js',
    globalName: 'bayes',
    bundle: true,
    minify: true,
    target: 'es2022',
    legalComments: 'none',
    banner: {
      js: '/*! tfjs-bayes, MIT licence. See THIRD-PARTY-LICENSES.txt for what it bundles. */',
    },
    metafile: true,
    write: false,
    plugins: [pageTf],
  });
  for (const {path, text} of outputFiles) writeFileSync(path, toAscii(text));
  writeFileSync('dist/THIRD-PARTY-LICENSES.txt', licences(Object.keys(metafile.inputs)));
}
