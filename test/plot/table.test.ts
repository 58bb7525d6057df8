import {marginalIntervals, marginalTable} from 'tfjs-bayes/plot';
import {expectClose} from '../support/close';
import {cellsOf} from './support';

const gaussian = {
  mean: [0.0259, 2.1e-9],
  covariance: [
    [1e-6, 0],
    [0, 9e-22],
  ],
  label: 'Flipout',
};
const numbers = (intervals) => intervals.map(({mean, low, high}) => [mean, low, high]);

test("a Gaussian's interval is ±1.96σ, and a derived parameter's follows from it", () => {
  const derived = [{label: 'exp', value: ([x]) => Math.exp(x)}];
  const [[x, exp]] = marginalIntervals({mean: [1], covariance: [[0.25]]}, {derived});
  expectClose(numbers([x]), [1, 1 - 0.979982, 1 + 0.979982]);
  expectClose(numbers([exp]), [1.125, 0.020018, 1.979982].map(Math.exp), {relative: 0.015});
});

test('weights count: density 2x on [0, 1] has mean 2/3 and quantiles √p', () => {
  const samples = Array.from({length: 1000}, (_, n) => (n + 0.5) / 1000);
  const [intervals] = marginalIntervals({samples, weights: samples}, {level: 0.5});
  expectClose(numbers(intervals), [2 / 3, 0.5, Math.sqrt(0.75)], {absolute: 1e-3});
});

test('Markdown rounds to two digits of the error, and shows constants and true values', () => {
  const fixed = [
    [5, 3e5],
    [5, 3e5],
  ];
  const table = marginalTable([gaussian, fixed], {
    labels: ['ω_{b}', 'A'],
    truth: [0.026, null],
    onWarning() {},
  });
  expect(cellsOf(table).toSpliced(1, 1)).toEqual([
    ['Mean and 95% interval', 'Flipout', 'Posterior 2', 'True value'],
    ['ω<sub>b</sub>', '0.0259 +0.0020 −0.0020', '5', '0.026'],
    ['A', '(2.100 +0.059 −0.059)×10<sup>−9</sup>', '3×10<sup>5</sup>', ''],
  ]);
});

test('LaTeX stacks the errors and spells out Greek', () => {
  const table = marginalTable(gaussian, {labels: ['Ω_{Λ}', 'A_{s}'], format: 'latex'});
  expect(table).toContain('$\\Omega _{\\Lambda }$ & $0.0259^{+0.0020}_{-0.0020}$');
  expect(table).toContain('$(2.100^{+0.059}_{-0.059})\\times 10^{-9}$');
});

test('labels stay text in both formats', () => {
  const labels = ['a|b\n<img> [c](d)', '\\input{x} 5% & $'];
  expect(cellsOf(marginalTable(gaussian, {labels}))[2][0]).toBe('a\\|b &lt;img&gt; \\[c\\](d)');
  expect(marginalTable(gaussian, {labels, format: 'latex'})).toContain(
    '$\\backslash \\textrm{input}\\{x\\}\\ 5\\%\\ \\&\\ \\$$',
  );
});

// pdfLaTeX compiles each of these without packages.
test.each([
  ['ω_{cdm}', '\\omega _{\\mathrm{cdm}}'],
  ['x̄ θ̂ ẋ', '\\bar{x}\\ \\hat{\\theta }\\ \\dot{x}'],
  ['ϕ M☉ xᵢ', '\\phi \\ M\\odot \\ x_{i}'],
  ['5‰ Peña', '5\\textrm{‰}\\ \\textrm{Peña}'],
  ["x²^{3}'", 'x^{2}{}^{3}{{}^{\\prime}}'],
  ['r < 1', 'r<1'],
])('the label %s is set as %s', (label, formula) => {
  const table = marginalTable(gaussian, {labels: [label, 'A'], format: 'latex'});
  expect(table).toContain(`\n$${formula}$ & `);
});

test('a true value has the digits that its interval resolves, and a whole number all of its own', () => {
  const samples = Array.from({length: 100}, (_, n) => [2459000.5 + n / 1e4, 1234567]);
  const table = marginalTable(samples, {truth: [2459000.501234, null], integer: [false, true]});
  const [, , date, count] = cellsOf(table);
  expect([date[2], count[1]]).toEqual(['2459000.5012', '1234567']);
});
