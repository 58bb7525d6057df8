import {classification} from './common';

export const SETTINGS = {'inputShape: [784]': () => classification(784)};
