import * as compare from './commands/compare';
import * as infer from './commands/infer';
import * as pixels from './commands/pixels';
import * as reproduce from './commands/reproduce';
import * as rescore from './commands/rescore';
import * as spectrum from './commands/spectrum';
import * as train from './commands/train';
import {helpText} from './flags';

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
