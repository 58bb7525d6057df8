import * as compare from '../compare/command';
import * as infer from '../infer/command';
import * as reproduce from '../reproduce/command';
import {helpText} from './flags';
import * as pixels from './pixels';
import * as rescore from './rescore';
import * as spectrum from './spectrum';
import * as train from './train';

const COMMANDS = new Map(
  Object.entries({train, pixels, rescore, reproduce, compare, infer, spectrum}),
);

async function main(args: string[]): Promise<void> {
  const named = args.length > 0 && !args[0].startsWith('-');
  const [name, ...rest] = named ? args : ['train', ...args];
  const command = COMMANDS.get(name);
  if (!command) {
    throw new Error(
      `unknown command '${name}'. The commands are ${[...COMMANDS.keys()].join(', ')}.`,
    );
  }
  if (rest.includes('--help') || rest.includes('-h')) console.log(helpText(command));
  else await command.run(rest);
}

main(process.argv.slice(2)).catch((error: Error) => {
  console.error(`cmb: ${error.message.replaceAll('\n', ' ')}`);
  process.exitCode = 1;
});
