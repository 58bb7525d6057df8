import fs from 'node:fs';
import {join} from 'node:path';
import {pages, repository, textOf} from './pages';

const anchorsOf = (page) =>
  [...textOf(page).matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );

test.each(pages)('%s links to files and headings that exist', (page) => {
  const links = [...textOf(page).matchAll(/(?:\]\(|<img src=")(?!https?:)([^)"#]*)#?([^)"]*)/g)];
  const isBroken = ([, path, anchor]) => {
    const target = path ? join(page, '..', path) : page;
    if (!fs.existsSync(join(repository, target))) return true;
    return anchor !== '' && !anchorsOf(target).includes(anchor);
  };
  expect(links.filter(isBroken).map(([link]) => link)).toEqual([]);
});
