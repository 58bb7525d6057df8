import fs from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {transformSync} from 'esbuild';
import {onWasm} from '../support/backends';
import {EVERYWHERE, SETTINGS} from './settings';

const repository = join(__dirname, '../..');
const pages = [
  'README.md',
  ...fs
    .readdirSync(join(repository, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const textOf = (page) => fs.readFileSync(join(repository, page), 'utf8');
const blocks = pages.flatMap((page) =>
  [...textOf(page).matchAll(/^```[jt]s\n(.*?)^```/gms)].map(([, code], index) => [
    page,
    index + 1,
    code,
  ]),
);

const folder = fs.mkdtempSync(join(tmpdir(), 'docs '));
onWasm();
beforeAll(() => {
  process.chdir(folder);
  jest.spyOn(console, 'log').mockImplementation(() => {});
  jest.spyOn(process.stderr, 'write').mockImplementation(() => true);
});
afterAll(() => {
  jest.restoreAllMocks();
  process.chdir(repository);
  fs.rmSync(folder, {recursive: true});
});

test.each(blocks)('%s: block %i runs', async (_page, _index, code) => {
  const [, setting] = Object.entries(SETTINGS).find(([text]) => code.includes(text));
  // A block that imports the library must be whole.
  const given = {
    require,
    ...(code.includes('import * as bayes') ? {} : {...EVERYWHERE, ...(await setting())}),
  };
  const body = code.replace(/^import (?:\* as )?(.*) from (.*);$/gm, 'const $1 = require($2);');
  const script = transformSync(`async function block() {${body}\n}`, {loader: 'ts'}).code;
  const block = new Function(...Object.keys(given), `${script}; return block;`)(
    ...Object.values(given),
  );
  await expect(block()).resolves.toBeUndefined();
});

test.each(pages)('%s links to files that exist', (page) => {
  const targets = [...textOf(page).matchAll(/(?:\]\(|<img src=")(?!https?:|#)([^)"#]+)/g)].map(
    ([, path]) => path,
  );
  expect(targets.filter((path) => !fs.existsSync(join(repository, page, '..', path)))).toEqual([]);
});
