import {execFileSync} from 'node:child_process';
import {join} from 'node:path';
import {METHODS} from '../../examples/browser/messages';
import {openPage, repository} from './support';

const out = join(repository, 'runs/browser');
let browser, page, errors;

beforeAll(async () => {
  execFileSync(
    'npx',
    ['vite', 'build', 'examples/browser', '--outDir', out, '--emptyOutDir', '--logLevel', 'error'],
    {cwd: repository},
  );
  ({browser, page, errors} = await openPage((path) => ({
    path: join(out, path === '/' ? 'index.html' : path),
  })));
});
afterEach(() => expect(errors).toEqual([]));
afterAll(() => browser?.close());

const trained = (count) =>
  page.getByText(new RegExp(`^${count} points?, trained on wasm`)).waitFor();

/** A band's height in pixels, at x. */
async function heightOf(band, x) {
  const ys = (await page.getAttribute(`#${band}`, 'd'))
    .split('L')
    .map((point) => Number(point.split(',')[1]));
  const index = Math.round(50 * (x + 1));
  return ys.at(-1 - index) - ys[index];
}

test.each(Object.keys(METHODS))('%s finds the noisy cluster', async (method) => {
  await page.selectOption('#method', method);
  await trained(60);
  await page.screenshot({path: join(out, `${method}.png`)});
  expect(await heightOf('aleatoric', 0.5)).toBeGreaterThan(
    1.5 * (await heightOf('aleatoric', -0.55)),
  );
  // Only a prior fills the gap with doubt: the noise of dropping scales with the weights.
  const onPoints = await heightOf('epistemic', -0.55);
  expect(await heightOf('epistemic', 0)).toBeGreaterThan(
    method.startsWith('drop') ? 0 : 3 * onPoints,
  );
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
