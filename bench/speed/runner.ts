import {spawn, type ChildProcessWithoutNullStreams} from 'node:child_process';
import {once} from 'node:events';
import {join} from 'node:path';
import {createInterface} from 'node:readline';
import type {Case, Reply, Request} from './cases';

/** A process of its own for one case on one engine, so that memory is counted apart. */
export class Runner {
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly replies: AsyncIterator<string>;
  private errors = '';

  private constructor(
    readonly name: string,
    command: string,
    args: string[],
  ) {
    this.child = spawn(command, args);
    this.child.on('error', (error) => (this.errors += error.message));
    this.child.stdin.on('error', (error) => (this.errors += error.message));
    this.child.stderr.on('data', (text) => (this.errors += text));
    this.replies = createInterface({input: this.child.stdout})[Symbol.asyncIterator]();
  }

  static ours(spec: Case, backend: string): Runner {
    const args = ['--import', 'tsx', join(__dirname, 'worker.ts'), JSON.stringify(spec), backend];
    return new Runner(backend, process.execPath, args);
  }

  static peer(spec: Case, python: string): Runner {
    return new Runner('TFP', python, [join(__dirname, 'peer.py'), JSON.stringify(spec)]);
  }

  async ask(request: Request): Promise<Reply> {
    this.child.stdin.write(`${JSON.stringify(request)}\n`);
    const {done, value} = await this.replies.next();
    if (done) throw new Error(`The ${this.name} process stopped.\n${this.errors.slice(-2000)}`);
    return JSON.parse(value);
  }

  async close(): Promise<void> {
    if (this.child.kill()) await once(this.child, 'exit');
  }
}
