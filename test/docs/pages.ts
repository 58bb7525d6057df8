import fs from 'node:fs';
import {basename, join} from 'node:path';
import {regression} from './settings/common';
import * as everywhere from './settings/everywhere';

export const repository = join(__dirname, '../..');

export const pages = ['.', 'docs'].flatMap((folder) =>
  fs
    .readdirSync(join(repository, folder))
    .filter((name) => name.endsWith('.md'))
    .map((name) => join(folder, name)),
);

export const textOf = (page) => fs.readFileSync(join(repository, page), 'utf8');

export const blocks = pages.flatMap((page) =>
  [...textOf(page).matchAll(/^```([jt]s)\n(.*?)^```/gms)].map(([, language, code], index) => ({
    page,
    number: index + 1,
    language,
    code,
  })),
);

/**
 * The variables that a block takes for granted, and the type of the function that made them.
 *
 * `settings/PAGE.ts` exports `SETTINGS`, whose first key that the block contains makes them. Without
 * one they are those of a small regression. A block that imports the library gets none.
 */
export async function givenTo({page, code}) {
  if (code.includes('import * as bayes')) return {shared: {}, own: {}, maker: '() => {}'};
  const folder = join(__dirname, 'settings');
  const file = join(folder, basename(page, '.md'));
  const settings = fs.existsSync(`${file}.ts`) ? (await import(file)).SETTINGS : {};
  const key = Object.keys(settings).find((text) => code.includes(text));
  const maker =
    key === undefined
      ? `typeof import('${folder}/common').regression`
      : `(typeof import('${file}').SETTINGS)[${JSON.stringify(key)}]`;
  return {shared: everywhere, own: await (settings[key] ?? regression)(), maker};
}
