import {classification, regression} from './common';

const sites = Array.from({length: 40}, (_, row) => (row % 2 ? 'north' : 'south'));

export const SETTINGS = {
  predictClasses: () => classification(),
  sitesVal: () => ({...regression(), sitesVal: sites, sitesTest: sites}),
};
