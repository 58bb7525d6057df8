import * as tfl from '@tensorflow/tfjs-layers';
import {refuse} from '../../core/options';

export function refuseSecondCopy(where: string): never {
  throw new Error(
    `${where}: two copies of tf.js are loaded, and the model comes from the one that tfjs-bayes ` +
      'does not use. Give all @tensorflow packages one version, 4.22 or later, and run ' +
      '`npm dedupe`; `npm ls @tensorflow/tfjs-layers` lists the copies.',
  );
}

export function checkModel(where: string, model: unknown): tfl.LayersModel {
  if (!(model instanceof tfl.LayersModel)) {
    if (typeof model === 'object' && model && 'inboundNodes' in model && 'compile' in model) {
      refuseSecondCopy(where);
    }
    refuse(where, 'the model', 'a LayersModel, from tf.sequential or tf.model', model);
  }
  if (model.outputs.length === 0) throw new Error(`${where}: the model has no layers.`);
  return model;
}
