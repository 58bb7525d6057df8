// The random shapes under AddressSanitizer, and on NEON under qemu. It needs x64 Linux with Debian's
// clang, libclang-rt-dev, gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and qemu-user.
import {execFileSync, spawn} from 'node:child_process';
import {once} from 'node:events';
import * as fs from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {onWasm} from '../../support/backends';
import {addon, through} from './builds';
import {testRandomShapes} from './random-cases';

const folder = fs.mkdtempSync(join(tmpdir(), 'piped-host-'));
const stops = [];

function build(target) {
  const program = join(folder, target);
  execFileSync('node', [join(__dirname, '../../../scripts/build-piped-host.mjs'), target, program]);
  return program;
}

const bytesOf = (view = new Int32Array()) =>
  new Uint8Array(view.buffer, view.byteOffset, view.byteLength);

/** Starts piped-host.c, and returns a function that runs an action with the kernels in it. */
function start([command, ...args], instructionSet, threads) {
  const pipes = ['calls', 'replies'].map((name) => join(folder, `${name}-${stops.length}`));
  execFileSync('mkfifo', pipes);
  const child = spawn(command, [...args, `${instructionSet}`, `${threads}`, ...pipes], {
    stdio: 'inherit',
  });
  if (!child.pid) throw new Error(`${command} could not be started.`);
  const exit = once(child, 'exit');
  const [calls, replies] = [fs.openSync(pipes[0], 'w'), fs.openSync(pipes[1], 'r')];
  stops.push(() => ([calls, replies].forEach((pipe) => fs.closeSync(pipe)), exit));

  const receive = (bytes) => {
    for (let at = 0, count; at < bytes.length; at += count) {
      count = fs.readSync(replies, bytes, at, bytes.length - at, null);
      if (count === 0) throw new Error('The host stopped. Its report is above.');
    }
  };
  return through(({kernel, numbers, buffers, firstOutput}) => {
    const sizes = buffers.map((view) => view?.byteLength ?? 0);
    const header = Int32Array.of(kernel, numbers.length, buffers.length, ...sizes);
    fs.writeFileSync(
      calls,
      Buffer.concat([header, Float64Array.from(numbers), ...buffers].map(bytesOf)),
    );
    const status = new Int32Array(1);
    receive(bytesOf(status));
    buffers.forEach((view, i) =>
      receive(i < firstOutput ? new Uint8Array(sizes[i]) : bytesOf(view)),
    );
    return status[0];
  });
}

const hosts = {};

onWasm();
beforeAll(() => {
  const sanitized = build('sanitized');
  // With one thread, no other thread's share lies beyond the end of a scratch array.
  addon.instructionSets.forEach(
    (name, i) => (hosts[`sanitized ${name}`] = start([sanitized], i, 1)),
  );
  hosts['sanitized, on three threads'] = start([sanitized], 0, 3);
  hosts['NEON'] = start(['qemu-aarch64', build('neon')], 0, 2);
});
afterAll(() => fs.rmSync(folder, {recursive: true}));

testRandomShapes(hosts, 20);

test('every host ends cleanly, with nothing leaked', async () => {
  const exits = await Promise.all(stops.map((stop) => stop()));
  expect(exits).toEqual(stops.map(() => [0, null]));
});
