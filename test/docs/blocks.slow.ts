import fs from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {transformSync} from 'esbuild';
import {onWasm} from '../support/backends';
import {blocks, givenTo, repository} from './pages';

const folder = fs.mkdtempSync(join(tmpdir(), 'docs '));
onWasm();
beforeAll(() => {
  process.chdir(folder);
  jest.spyOn(process.stderr, 'write').mockImplementation(() => true);
});
afterAll(() => {
  jest.restoreAllMocks();
  process.chdir(repository);
  fs.rmSync(folder, {recursive: true});
});

/** A line such as `console.log(share); // ≈ 0.68 ± 0.05`. The figure may be an array. */
const FIGURE = /^( *)(?:console\.log)?(.*); \/\/ ≈ (\[.*\]|\S+) ± ([\d.e-]*\d).*$/gm;

function checkFigure(printed, stated, tolerance) {
  const [found, wanted] = [printed, stated].map((value) => [value].flat(Infinity));
  const isNear = (value, i) => Math.abs(value - wanted[i]) <= tolerance;
  expect(found.map((value, i) => (isNear(value, i) ? wanted[i] : value))).toEqual(wanted);
}

test.each(blocks)('$page: block $number runs, and prints what it says', async (block) => {
  const {shared, own} = await givenTo(block);
  const given = {require, checkFigure, ...shared, ...own};
  const body = block.code
    .replace(/^import (?:\* as )?(.*) from (.*);$/gm, 'const $1 = require($2);')
    .replace(FIGURE, (_, indent, printed, stated, tolerance) => {
      const figure = stated.replaceAll('−', '-');
      return `${indent}checkFigure(Array.of${/^\(/.test(printed) ? printed : `(${printed})`}, ${figure}, ${tolerance});`;
    });
  // What is printed must be stated, or nothing would check it.
  expect(body).not.toContain('console.log');
  const script = transformSync(`async function block() {${body}\n}`, {loader: 'ts'}).code;
  await new Function(...Object.keys(given), `${script}; return block();`)(...Object.values(given));
});
