import fs from 'node:fs';
import {join} from 'node:path';
import shipped from '../../examples/cmb/infer/trained/pixels/results.json';
import {cell, idOf} from '../../examples/cmb/reproduce/plan';
import {curves} from '../../examples/cmb/reproduce/report/figures';
import {fixed} from '../../examples/cmb/reproduce/report/format';
import {details, pilots, tableI} from '../../examples/cmb/reproduce/report/scores';
import {byPenalty, byRate} from '../../examples/cmb/reproduce/report/tables';
import {reportFiles} from '../../examples/cmb/reproduce/report/write';
import {readResults} from '../../examples/cmb/reproduce/results';

const folder = join(__dirname, '../../docs/reproduction');
const textOf = (path) => fs.readFileSync(join(folder, path), 'utf8');
const published = (study = '.') => readResults(join(folder, study, 'results.json'));

test.each(['.', 'table1'])('the tables and figures in %s are what their results give', (study) => {
  for (const [path, text] of Object.entries(reportFiles(published(study)))) {
    if (path !== 'report.html') expect(textOf(join(study, path))).toBe(text);
  }
});

test('the written page has the scores of Table I and of the shipped network', () => {
  const page = textOf('README.md');
  for (const row of tableI(published('table1')).table) {
    expect(page).toContain(`${row.join(' | ')} |`);
  }
  const {uncalibrated: raw, calibrated} = shipped.test;
  const nlls = [raw, calibrated].map(({nll}) => fixed(nll, 2));
  const shares = [raw, calibrated].map(({coverage}) => fixed(100 * coverage[0].observed, 1));
  expect(page).toContain([fixed(raw.summedMse, 3), ...nlls, ...shares].join(' | '));
});

test('twice the draws move no NLL of Table I by more than 0.02', () => {
  const moves = details(published('table1')).table.map((row) => row.at(-1));
  expect(moves).toHaveLength(9);
  expect(moves.filter((move) => !(Number(move) <= 0.02))).toEqual(['move']);
});

test('results of version 0.1.0 give a report', () => {
  const page = reportFiles(readResults(join(__dirname, 'results-0.1.0.json')))['report.html'];
  expect(page).toContain('<td>Flipout, AlexNet<td>0.');
  expect(page).not.toMatch(/NaN|undefined|<td><td>|learning rates/);
});

test('Table I gives the mean and spread of the seeds, and the most that more draws move', () => {
  const results = published();
  [-3, -2, -1].forEach((nll, repeat) => {
    const outcome = results.runs[idOf({...cell('vgg', 'dropout'), repeat})];
    for (const kind of ['uncalibrated', 'calibrated']) outcome[kind].nll = nll;
    if (outcome.twiceTheDraws) {
      outcome.twiceTheDraws = {uncalibrated: {nll: nll + 0.25}, calibrated: {nll: nll - 0.5}};
    }
  });
  expect(tableI(results).table[1].slice(2, 4)).toEqual(['−2.00 ± 1.00 (−3.17)', '−2.00 ± 1.00']);
  expect(details(results).table[1].at(-1)).toBe('0.500');
});

test('the full-length pilots overrule the short ones, and a diverged one is shown as such', () => {
  const results = published();
  const row = () => pilots(results).table[2].join(' | ');
  expect(row()).toBe('Dropout, AlexNet | −0.82 | −1.82 → −2.30 ✓ | −1.92 → −2.21 | diverged');
  results.runs[idOf({...cell('alexnet', 'dropout'), length: 'pilot', place: 1})].calibrated.nll =
    -4;
  expect(row()).toContain('−1.82 → −2.30 | −1.92 → −4.00 ✓');
});

test('the paper’s coverage stands only beside the settings that it used', () => {
  const theirs = ({table}) => table.slice(1, 6).map((row) => row[1] + (/ \(.*/.exec(row[2]) ?? ''));
  expect(theirs(byRate(published())).join()).toBe('1% (52.1),7% (68.3),10% (73.1),20% (77.1),50%');
  expect(theirs(byPenalty(published())).join()).toBe(
    '0 (63.3),6e-6 (68.2),1e-5 (70.0),3e-5,1e-4 (89.6)',
  );
});

test('a wild or overflowed epoch is drawn at the top of its curve', () => {
  function drawn(nll) {
    const results = published();
    results.runs[idOf({...cell('vgg', 'dropout'), length: 'sweep'})].history.val_nll[0] = nll;
    return curves(results).figures[1][1];
  }
  expect([drawn(600), drawn(null)]).toEqual([drawn(4), drawn(4)]);
  expect(drawn(3)).not.toBe(drawn(4));
});

test('a name in the results stays text', () => {
  const files = reportFiles({...published(), name: '<script>'});
  for (const path of ['report.html', 'tables.md']) expect(files[path]).toContain('&lt;script&gt;');
});
