import * as plot from 'tfjs-bayes/plot';
import {expectClose} from '../support/close';
import {draws, expectWellFormed, textsOf} from './support';

const noise = draws(300, (rng) => rng.normal());
const other = draws(300, (rng) => rng.normal(), 2);
const x = noise.map((_, n) => n / 100);
const ones = x.map(() => 1);
const fit = {mean: x, std: ones, aleatoricStd: ones, epistemicStd: ones};
const pairs = (column) => column.map((value, n) => [other[n], value]);

/** Each draws `column` in one of the places that take data, and says what a warning calls it. */
const cases = [
  ['parameter 1', (column, o) => plot.trianglePlot(pairs(column), o)],
  ['data.y', (y, o) => plot.bandPlot(x, fit, {data: {x, y}, ...o})],
  ['data.x', (column, o) => plot.bandPlot(x, fit, {data: {x: column, y: x}, ...o})],
  ['the upper edge of the band', (mean, o) => plot.bandPlot(x, {...fit, mean}, o)],
  ['the true y', (y, o) => plot.predictionPlot(fit, y, o)],
  ['the predicted y', (mean, o) => plot.predictionPlot({...fit, mean}, x, o)],
  ['y of curve 0', (y, o) => plot.linePlot({x, y}, o)],
  ['val_loss', (val_loss, o) => plot.historyPlot({loss: other, val_loss}, o)],
  [
    'column 1 of simulated',
    (column, o) => plot.predictiveCheckPlot({observed: [0, 0], simulated: pairs(column)}, o),
  ],
];

const ticksOf = (svg) => textsOf(svg).filter((text) => !text.includes('%'));

describe.each(cases)('%s', (name, draw) => {
  test.each([1e6, -9999, 1e300])(
    'a value of %d leaves the axes as they were, and warns',
    (wild) => {
      const onWarning = jest.fn();
      const clean = draw(noise, {onWarning});
      expect(onWarning).not.toHaveBeenCalled();
      const svg = draw(noise.with(7, wild), {onWarning});
      expectWellFormed(svg);
      expect(ticksOf(svg)).toEqual(ticksOf(clean));
      expect(onWarning.mock.calls).toEqual([[expect.stringContaining(`row 7, ${name} is `)]]);
    },
  );

  test('keepOutliers shows them without a warning', () => {
    const [onWarning, column] = [jest.fn(), noise.with(7, 1e6).with(8, 1e6)];
    const svg = draw(column, {keepOutliers: true, onWarning});
    expect(onWarning).not.toHaveBeenCalled();
    expect(ticksOf(svg)).not.toEqual(ticksOf(draw(column, {onWarning})));
  });
});

test.each([
  ['one value of 1e6 in the first row', noise.with(0, 1e6), 1],
  ['a tenth of the values at −9999', noise.map((value, n) => (n < 30 ? -9999 : value)), 30],
])('%s changes no interval, in that column or another', (_, column, count) => {
  const options = {names: ['a', 'b'], onWarning: jest.fn()};
  const [[a, b]] = plot.marginalIntervals(pairs(column), options);
  const numbers = ({mean, low, high}) => [mean, low, high];
  expectClose(numbers(a), numbers(plot.marginalIntervals(other)[0][0]));
  expectClose(numbers(b), numbers(plot.marginalIntervals(noise.slice(count))[0][0]));
  expect(options.onWarning.mock.calls).toEqual([
    [expect.stringMatching(/row 0, parameter 'b' is/)],
  ]);
});

test('a logarithmic axis judges values by their logarithms', () => {
  const onWarning = jest.fn();
  const loss = x.map((at) => Math.exp(-at));
  plot.historyPlot({loss: loss.with(0, 50)}, {logScale: true, onWarning});
  expect(onWarning).not.toHaveBeenCalled();
  plot.historyPlot({loss: loss.with(0, 1e30)}, {logScale: true, onWarning});
  expect(onWarning.mock.calls[0][0]).toMatch(
    /row 0, loss is 1e\+30, .* between 0.0502874 and 0.99/,
  );
});

test('warnings go to console.warn by default', () => {
  const warn = jest.spyOn(console, 'warn').mockImplementation(() => {});
  plot.marginalTable(noise.with(3, 1e6));
  expect(warn.mock.calls).toEqual([[expect.stringMatching(/^marginalTable: row 3/)]]);
  warn.mockRestore();
});
