import {mkdtempSync, rmSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {readColumns} from '../../examples/csv/columns';
import {encode} from '../../examples/csv/features';

const folder = mkdtempSync(join(tmpdir(), 'regression csv '));
afterAll(() => rmSync(folder, {recursive: true}));

function save(content) {
  const path = join(folder, 'data.csv');
  writeFileSync(path, content);
  return path;
}

function read(content, flags?) {
  const {inputs, target, lines} = readColumns(save(content), flags);
  return encode(inputs, [...lines.keys()]).x.map((x, row) => [...x, target.numbers[row]]);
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
  ['x,y\n1,2\n\n<1,3', "Row 4, x: '<1' is not a usable number"],
  ['x,y\n1,2\n2,two\none,3', /Row 4, x: 'one'.*\nRow 3, y: 'two'/],
  ['x,y,notes\n1,2,checked', 'notes, holds text. Pass --target with one of: x, y.'],
  ['x,y\n', 'has no rows of data'],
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

test('text is one-hot encoded, and gaps are imputed with an indicator', () => {
  const content = 'sex,bill,mass\nmale,1,10\nNA,NA,20\nfemale,5,NA\nMALE,2,40\n';
  expect(read(content)).toEqual([
    [0, 0, 1, 1, 0, 10],
    [1, 0, 0, 2, 1, 20],
    [0, 1, 0, 5, 0, NaN],
    [0, 0, 1, 2, 0, 40],
  ]);
  expect(encode([{name: 'x', numbers: [1, NaN, 100]}], [0, 1]).x[1]).toEqual([1, 1]);
});

test('a sensor log with dates, decimal commas and −200 for missing is read, and reported', () => {
  const rows = Array.from({length: 28}, (_, i) => {
    const [gas, humidity] = i % 9 === 0 ? ['-200,0', '-200'] : [`${i},5`, `0,${70 + i}`];
    return `${i + 1}/02/2005;1${i % 2}.00.00;${gas};${humidity};;`;
  });
  const path = save(['Date;Time;Gas;AH;;', ...rows, ';;;;;', ';;;;;'].join('\r\n'));
  const {notes, warnings} = readColumns(path);
  expect(notes).toEqual([expect.stringMatching(/^Date is left out: its 28 different texts/)]);
  expect(warnings).toEqual([
    expect.stringMatching(/^-200 looks like .* Gas, AH, .*--missing -200/),
  ]);
  const told = readColumns(path, {missing: ['-200']});
  expect(told.warnings).toEqual([]);
  expect(told.target.numbers.slice(0, 2)).toEqual([NaN, 0.71]);
  expect(encode(told.inputs, [1]).x[0]).toEqual([1, 0, 1.5, 1]);
});
