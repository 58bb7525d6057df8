// Goes on from the checkpoint in the given folder, and prints the final weights.
import {loadCheckpoint, useBackend} from 'tfjs-bayes/node';
import {weightsOf} from '../support/models';
import {resumable, train} from './resumable';

async function main() {
  await useBackend('wasm');
  const model = resumable();
  const {initialEpoch} = await loadCheckpoint(process.argv[2], model);
  await train(model, {initialEpoch});
  console.log(JSON.stringify(weightsOf(model)));
}

main();
