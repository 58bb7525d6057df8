import type {Section} from './section';

export const terms = (): Section => ({
  title: 'How to read this',
  text: [
    'Each network reads a map of the sky and predicts a Gaussian, the posterior, over three parameters that are scaled to [−1, 1]. ' +
      'MSE is summed over the three. NLL is the negative log of the density given to the true values, with its 2π term, and less is better. ' +
      'RT is the reparameterization trick. In the tables, the paper’s figures are in brackets.',
    'Coverage is the percentage of test maps whose true values lie in the predicted region. A network is calibrated if its 68.3% (1σ) region covers 68.3%. ' +
      'The aleatoric part of the uncertainty is the noise that the network ascribes to the map. ' +
      'The epistemic part is how far its answer varies between random draws of its weights.',
  ],
});
