import fc from 'fast-check';
import {makeAxis} from '../../src/plot/svg/axis';
import {widthOf} from '../../src/plot/svg/text';

const axisOf = (range, more = {}) =>
  makeAxis({range, label: 'A', hasNeighbors: true, ...more}, 150, 'x');
const read = (text) => Number(text.replaceAll('−', '-').replace(/×10\^\{(.*)\}/, 'e$1'));

test.each([
  [[1.93e-9, 2.27e-9], 'A (×10^{−9})', ['2.0', '2.1', '2.2']],
  [[2.3e5, 3.7e5], 'A (×10^{5})', ['2.5', '3.0', '3.5']],
  [[-0.14, 0.14], 'A', ['−0.1', '0.0', '0.1']],
  [[1e9 - 1.4, 1e9 + 1.4], 'A − 1×10^{9}', ['−1', '0', '1']],
])('ticks over %j are short', (range, label, texts) => {
  const axis = axisOf(range);
  expect([axis.label, axis.ticks.map((tick) => tick.text)]).toEqual([label, texts]);
});

test('at any scale and offset, ticks read back as their values and do not collide', () => {
  const number = (min, max) => fc.integer({min: 100 * min, max: 100 * max}).map((n) => n / 100);
  const law = (power, digits, side) => {
    const [width, low] = [10 ** power, side * 10 ** (power + digits)];
    const {ticks, label, scale} = axisOf([low, low + width]);
    const [, sign, offset = '0', exponent = '0'] = label.match(
      /^A(?: ([+−]) (\S+))?(?: \(×10\^\{(.*)\}\))?$/,
    );
    expect(ticks.length).toBeGreaterThanOrEqual(2);
    ticks.forEach(({text, value}, k) => {
      const shown = read(text) * 10 ** read(exponent) + (sign === '+' ? -1 : 1) * read(offset);
      expect(Math.abs(shown - value) / width).toBeLessThan(1e-4);
      const start = k ? scale(ticks[k - 1].value) + widthOf(ticks[k - 1].text, 12) / 2 : 0;
      expect(scale(value) - widthOf(text, 12) / 2).toBeGreaterThan(start);
    });
  };
  const property = fc.property(number(-30, 30), number(-2, 9), fc.constantFrom(-1, 1), law);
  fc.assert(property, {seed: 1, numRuns: 300});
});

test('epochs get whole ticks, and a logarithmic axis gets decades', () => {
  const texts = (axis) => axis.ticks.map((tick) => tick.text).filter(Boolean);
  expect(texts(axisOf([0, 2.5], {kind: 'integer', hasNeighbors: false}))).toEqual(['0', '1', '2']);
  expect(texts(axisOf([5e-10, 2e-6], {kind: 'log'}))).toEqual([
    '10^{−9}',
    '10^{−8}',
    '10^{−7}',
    '10^{−6}',
  ]);
});
