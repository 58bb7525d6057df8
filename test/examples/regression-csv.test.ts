import {execFileSync} from 'node:child_process';
import {mkdtempSync, rmSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {Rng} from 'tfjs-bayes';
import {readCsv} from '../../examples/regression-csv';

const folder = mkdtempSync(join(tmpdir(), 'regression csv '));
afterAll(() => rmSync(folder, {recursive: true}));

function save(content) {
  const path = join(folder, 'data.csv');
  writeFileSync(path, content);
  return path;
}

function read(content, flags?) {
  return readCsv(save(content), flags).examples.map(({x, y}) => [...x, y]);
}

const CLEAN = 'size,price\n-1.5,1234.5\n2,3e-9\n';

test.each([
  ['a clean file', CLEAN],
  ['no header', '-1.5,1234.5\n2,3e-9'],
  ['semicolons and decimal commas', 'size;price\n-1,5;1.234,5\n2;3E-09\n'],
  ['the same without a header', '-1,5;1234,5\n2,0;3,0E-09\n'],
  ['quoted thousands', 'size,price\n"−1.5","1,234.5"\n2,3e-9\n'],
  ['a byte-order mark and CRLF', `\ufeff${CLEAN.replaceAll('\n', '\r\n')}`],
  ['UTF-16 with tabs', Buffer.from(`\ufeff${CLEAN.replaceAll(',', '\t')}`, 'utf16le')],
  ['a title, blank rows and a blank column', 'Sales,,\n\nsize,price,\n-1.5,1234.5,\n,,\n2,3e-9,\n'],
  ['an unnamed index', ',size,price\n0,-1.5,1234.5\n1,2,3e-9\n'],
])('reads %s', (_, content) => {
  expect(read(content)).toEqual([
    [-1.5, 1234.5],
    [2, 3e-9],
  ]);
});

test('flags choose the columns, the header and the decimal mark', () => {
  expect(read('id,y,x\nA,1,2', {target: 'y', ignore: ['1']})).toEqual([[2, 1]]);
  expect(read('0,1\n5,6', {header: 'yes'})).toEqual([[5, 6]]);
  expect(read('x;y\n1,234;5', {decimal: ','})).toEqual([[1.234, 5]]);
  expect(read('x;y\n1,234;5', {decimal: '.'})).toEqual([[1234, 5]]);
});

test.each([
  ['x,y\n1,2\n\nn/a,3', "Row 4, x: 'n/a' is not a usable number"],
  ['x,y\n1,2\n,3', 'Row 3, x: it is empty'],
  ['x,y,notes\n1,2,checked', 'pass --ignore 3'],
  ['x,y\n1e99,2', "'1e99' is not a usable number"],
  ['x,y\n1,5,2,5', 'Row 2 has 4 cells'],
  ['x;y\n1,234;5', 'Pass --decimal'],
  ['x;y\n1,5;2,5\n1.5;2', "Row 3, x: '1.5'"],
  ['x,2020\n1,2', 'Pass --header'],
  ['x,y\n"1,2', 'Quoted field unterminated'],
  ['', 'two or more columns'],
  ['PK\x03\x04\0\0', 'not CSV text'],
])('says why it cannot read %j', (content, message) => {
  expect(() => read(content)).toThrow(message);
});

test('finds a known line and its noise, and predicts the row without a target', () => {
  const rng = new Rng(1);
  const rows = Array.from({length: 600}, () => {
    const size = 50 + 100 * rng.uniform();
    return `${size},${3000 * size + 20_000 * rng.normal()}`;
  });
  const path = save(['size,price', ...rows, '100,'].join('\n'));
  const script = ['--import', 'tsx', 'examples/regression-csv.ts', path];
  const output = execFileSync(process.execPath, script, {encoding: 'utf8', stdio: 'pipe'});
  const [row, mean, std] = output.trim().split('\n').at(-1).trim().split(/\s+/).map(Number);
  expect(row).toBe(602);
  expect(Math.abs(mean - 3e5)).toBeLessThan(6000);
  expect(Math.abs(std / 20_000 - 1)).toBeLessThan(0.25);
});
