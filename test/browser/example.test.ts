import {execFileSync} from 'node:child_process';
import {join} from 'node:path';
import {METHODS} from '../../examples/browser/messages';
import {openPage, repository} from './support';

const out = join(repository, 'runs/browser');
let browser, page, errors;
/** Files whose names match are not found. */
let missing: RegExp | undefined;

beforeAll(async () => {
  execFileSync(
    'npx',
    ['vite', 'build', 'examples/browser', '--outDir', out, '--emptyOutDir', '--logLevel', 'error'],
    {cwd: repository},
  );
  ({browser, page, errors} = await openPage((path) => {
    if (path === '/elsewhere') return {contentType: 'text/html', body: 'Another page'};
    return missing?.test(path)
      ? {status: 404}
      : {path: join(out, path === '/' ? 'index.html' : path)};
  }));
});
afterEach(() => expect(errors).toEqual([]));
afterAll(() => browser?.close());

const trained = (count) =>
  page.getByText(new RegExp(`^${count} points?, trained on wasm`)).waitFor();
const picture = (name) => page.screenshot({path: join(out, `${name}.png`), fullPage: true});

/** A band's height in pixels, at x. */
async function heightOf(band, x) {
  const ys = (await page.getAttribute(`#${band}`, 'd'))
    .split('L')
    .map((point) => Number(point.split(',')[1]));
  const index = Math.round(50 * (x + 1));
  return ys.at(-1 - index) - ys[index];
}

async function clickPoints(points) {
  await page.click('#clear');
  const box = await page.locator('#plot').boundingBox();
  for (const [x, y] of points) {
    await page.mouse.click(box.x + ((1 + x) * box.width) / 2, box.y + ((1 - y) * box.height) / 2);
  }
  await trained(points.length);
}

const pointsDrawn = async () =>
  (await page.getAttribute('#points', 'd')).match(/[\d.]+,[\d.]+/g) ?? [];

test('Laplace is the default, and is unsure in the gap', async () => {
  await trained(60);
  await picture('laplace');
  expect(await page.inputValue('#method')).toBe('laplace');
  expect(await heightOf('epistemic', 0)).toBeGreaterThan(3 * (await heightOf('epistemic', -0.55)));
});

const ten = (pointAt) => Array.from({length: 10}, (_, i) => pointAt(i));
const jitter = (i) => Math.sin(i * i + 1);

test.each([
  ['a blob', ten((i) => [0.06 * jitter(i), 0.2 + 0.12 * jitter(i + 10)]), [-0.6, 0.6]],
  ['a level row', ten((i) => [-0.3 + i / 15, 0.3]), [-0.9, 0.9]],
  ['a scatter', ten((i) => [-0.4 + 0.09 * i, 0.6 * jitter(i)]), [-0.96, 0.96]],
  [
    'two clusters',
    ten((i) => [(i < 5 ? -0.7 : 0.4) + 0.03 * i, (i < 5 ? -0.4 : 0.4) + 0.1 * jitter(i)]),
    [0],
  ],
  ['a single point', [[0.2, -0.3]], [-0.6, 0.9]],
])(
  'on %s, the epistemic band is three times as wide far from the points',
  async (name, points, far) => {
    await clickPoints(points);
    await picture(name);
    const heights = (xs) => Promise.all(xs.map((x) => heightOf('epistemic', x)));
    const among = Math.max(...(await heights(points.map(([x]) => x))));
    // A band that has vanished everywhere must not pass.
    expect(Math.min(...(await heights(far)))).toBeGreaterThan(3 * Math.max(among, 10));
  },
);

test.each(Object.keys(METHODS).slice(1))(
  '%s is sure of the gap, and the page says so',
  async (method) => {
    await page.selectOption('#method', method);
    await page.click('#example');
    await trained(60);
    await picture(method);
    const [inGap, onPoints] = [await heightOf('epistemic', 0), await heightOf('epistemic', -0.55)];
    expect(onPoints).toBeGreaterThan(0);
    expect(inGap).toBeLessThan(3 * onPoints);
    // On so few points the variational methods overstate the noise of both clusters.
    const noiseRatio = (await heightOf('aleatoric', 0.5)) / (await heightOf('aleatoric', -0.55));
    expect(noiseRatio).toBeGreaterThan(method.startsWith('drop') ? 1.5 : 1);
    expect(await page.textContent('#limit')).toBe(METHODS[method].limit);
  },
);

test('after Back, the menu names the method that is drawn', async () => {
  await page.selectOption('#method', 'dropout');
  await page.goto('http://localhost/elsewhere');
  await page.goBack();
  await trained(60);
  expect(await page.textContent('#limit')).toBe(METHODS[await page.inputValue('#method')].limit);
});

test('clicks land while it trains, on a page that has no tf.js to wait for', async () => {
  await page.click('#clear');
  await page.getByText('Add a point.').waitFor();
  expect(await page.getAttribute('#mean', 'd')).toBe('');
  for (const x of [225, 450, 675]) await page.click('#plot', {position: {x, y: 100}});
  await trained(3);
  const middle = (await page.getAttribute('#mean', 'd')).split('L')[50].split(',');
  expect(Math.abs(middle[1] - 100)).toBeLessThan(30);
  expect(await page.evaluate('typeof _tfGlobals')).toBe('undefined');
  expect(await page.workers()[0].evaluate('typeof _tfGlobals')).toBe('object');
});

test('points are added by keyboard, and every change can be undone', async () => {
  await page.reload();
  await page.click('#clear');
  for (const key of ['Tab', 'Tab', 'Enter', 'ArrowRight', 'ArrowUp', 'Space'])
    await page.keyboard.press(key);
  expect(await pointsDrawn()).toEqual(['450,225', '468,207']);
  await page.keyboard.press('Control+z');
  expect(await pointsDrawn()).toEqual(['450,225']);
  await page.keyboard.press('Backspace');
  await page.click('#undo');
  expect(await pointsDrawn()).toHaveLength(60);
  expect(await page.isDisabled('#undo')).toBe(true);
});

test('the legend shows each mark as it is drawn', async () => {
  const looks = (selector) =>
    page.$$eval(selector, (paths) =>
      paths.map((path) => {
        const {fill, stroke, strokeDasharray, opacity} = getComputedStyle(path);
        return [fill, stroke, strokeDasharray, opacity].join();
      }),
    );
  const drawn = await looks('#plot path:not(#cursor)');
  expect((await looks('.legend path')).sort()).toEqual(drawn.sort());
  // A translucent band would take another color from what lies under it.
  expect(drawn.join()).not.toContain('rgba');
});

test('at 390 pixels, the plot stays where it is as the text changes', async () => {
  await page.setViewportSize({width: 390, height: 844});
  const plot = page.locator('#plot');
  const before = await plot.boundingBox();
  await clickPoints([[0, 0]]);
  expect(await plot.boundingBox()).toEqual(before);
  await page.click('#example');
  expect(await plot.boundingBox()).toEqual(before);
  await trained(60);
  await picture('narrow');
  expect(await plot.boundingBox()).toEqual(before);
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(390);
});

test.each([/worker.*\.js$/, /\.wasm$/])(
  'a start that fails for want of %s stays an error',
  async (files) => {
    missing = files;
    await page.reload();
    await page.getByText('Training could not start.').waitFor();
    await page.click('#plot');
    await page.selectOption('#method', 'flipout');
    await page.waitForTimeout(500);
    expect(await page.textContent('#status')).toMatch(/^Training could not start/);
    errors.length = 0;
  },
);
