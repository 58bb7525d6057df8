// Kept apart from the layers, so that flags can be checked without loading tf.js.

/**
 * For each network: the smallest map that its pooling or filters leave a pixel of, the most pixels
 * in a batch whose activations fit in wasm's memory, and a learning rate that suits a short run.
 */
export const TRAITS = {
  filterbank: {minSize: 15, maxBatchPixels: 32 * 1024 ** 2, learningRate: 0.01},
  separable: {minSize: 32, maxBatchPixels: 32 * 512 ** 2, learningRate: 0.003},
  spectrogram: {minSize: 32, maxBatchPixels: 32 * 512 ** 2, learningRate: 0.003},
  vgg: {minSize: 32, maxBatchPixels: 32 * 256 ** 2, learningRate: 0.001},
  alexnet: {minSize: 14, maxBatchPixels: 32 * 256 ** 2, learningRate: 0.001},
};
export type Network = keyof typeof TRAITS;
export const NETWORKS = Object.keys(TRAITS) as Network[];

/** The paper's four methods, and 'plain': stock layers with no weight noise, as a baseline. */
export const METHODS = ['flipout', 'reparam', 'dropout', 'dropConnect', 'plain'] as const;
export type Method = (typeof METHODS)[number];

export const drops = (method: Method) => method === 'dropout' || method === 'dropConnect';

export const DEFAULT_RATE = 0.01;

/** Controls. Each undoes one of the paper's choices, except the last, which restores one on cut-outs. */
export type Variant = 'fixedPrior' | 'randomHead' | 'noRenorm' | 'paperRenorm';

export interface NetworkOptions {
  network: Network;
  method: Method;
  /** Pixels along a side of the input, `[size, size, 1]`. */
  size: number;
  seed: number;
  /** Probability of dropping, for dropout and DropConnect. Default 0.01. */
  rate?: number;
  /** Strength of the L2 penalty on ρ, for Flipout and reparameterization. Default 0. */
  rhoL2?: number;
  variant?: Variant;
  /** Where ρ starts. Default the paper's, −9. */
  initialRho?: number;
  /** Training steps, to which batch renormalization's schedule is scaled. Default the paper's. */
  steps?: number;
  /**
   * The head reads each channel's mean over the map, the kernels start as He et al. (2015) advise, and
   * the head starts at zero.
   */
  cutOuts?: boolean;
}
