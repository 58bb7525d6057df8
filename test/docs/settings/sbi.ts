import {SETTINGS as TRAINING} from './sbi-training';

export const SETTINGS = {
  savePosterior: async () => ({posterior: (await TRAINING['sbi.ensemble']()).first}),
};
