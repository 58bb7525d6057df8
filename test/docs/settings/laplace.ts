import * as bayes from 'tfjs-bayes';

function twoClusters() {
  const rng = new bayes.Rng(0);
  const x = Array.from({length: 200}, (_, i) => (i % 2 ? -1 : 0.5) + 0.5 * rng.uniform());
  return {x, y: x.map((at) => Math.sin(3 * at) + 0.1 * rng.normal())};
}

export const SETTINGS = {fitLaplace: twoClusters};
