import * as bayes from 'tfjs-bayes';

function visitsByHour() {
  const rng = new bayes.Rng(0);
  const {head} = bayes.layers.countHead({dimensions: 1, distribution: 'poisson'});
  const hours = Array.from({length: 500}, (_, n) => 1 + (n % 24));
  return {hours, visits: hours.map((hour) => head.sample([hour], rng))};
}

export const SETTINGS = {countHead: visitsByHour};
