// The process that background.ts starts. It answers each request with a batch or an error, in order.
import {simulateBatch, type BatchRequest} from './cut-outs';

process.on('message', (request: BatchRequest) => {
  try {
    process.send!({batch: simulateBatch(request)});
  } catch (error) {
    process.send!({error});
  }
});
