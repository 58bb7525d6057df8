import type {Section} from './section';

export const terms = (): Section => ({
  title: 'How to read this',
  text: [
    'Each network reads a map of the sky and predicts a Gaussian, the posterior, over three parameters that are scaled to [−1, 1]. ' +
      'They are the densities of ordinary and dark matter, ω_b and ω_cdm, and the amplitude of the early fluctuations, A_s. ' +
      'MSE is summed over the three. NLL is the negative log of the density given to the true values, with its 2π term, and less is better. ' +
      'In the tables, the paper’s figures are in brackets.',
    'Four methods make the weights random. Dropout zeroes activations at some rate, and DropConnect zeroes weights. ' +
      'The reparameterization trick (RT) adds Gaussian noise of size σ = softplus(ρ) to each weight, and learns ρ. Flipout does the same, with different noise for each map in a batch. ' +
      'Those two add a term to the loss, the KL, which keeps the weights near a broader Gaussian, their prior.',
    'Coverage is the percentage of test maps whose true values lie in the predicted region. A network is calibrated if its 68.3% (1σ) region covers 68.3%. ' +
      'Calibration after training multiplies every covariance by one factor, s, which is fitted on the validation maps. ' +
      'The aleatoric part of the uncertainty is the noise that the network ascribes to the map. ' +
      'The epistemic part is how far its answer varies between random draws of its weights.',
  ],
});
