import {execSync} from 'node:child_process';
import {join} from 'node:path';
import {chromium} from 'playwright-core';

export const repository = join(__dirname, '../..');

/** Software WebGL and WebGPU. */
const FLAGS = [
  '--use-angle=swiftshader',
  '--enable-unsafe-swiftshader',
  '--enable-unsafe-webgpu',
  '--enable-features=Vulkan',
  '--use-vulkan=swiftshader',
  '--use-webgpu-adapter=swiftshader',
];

/** A page whose requests are answered from files, with no server. `errors` gathers what it throws. */
export async function openPage(fileAt: (path: string) => object) {
  const executablePath = process.env.CHROMIUM ?? execSync('command -v chromium').toString().trim();
  const browser = await chromium.launch({executablePath, args: FLAGS});
  const context = await browser.newContext({viewport: {width: 960, height: 720}});
  await context.route('**/*', (route) =>
    route.fulfill(fileAt(new URL(route.request().url()).pathname)),
  );
  const page = await context.newPage();
  page.setDefaultTimeout(300_000);
  const errors: string[] = [];
  page.on('pageerror', (error) => errors.push(error.message));
  // WebGPU needs a secure origin, which localhost is.
  await page.goto('http://localhost/');
  return {browser, page, errors};
}
