// The figures printed in Hortúa et al. (2019). Parameters are in our order: ω_b, ω_cdm, A_s.

/** Table I: [summed MSE, NLL], after 437,500 steps on 256² pixels. */
export const TABLE_I: Record<string, Record<string, [number, number]>> = {
  vgg: {
    flipout: [0.04, -3.2],
    reparam: [0.08, -2.33],
    dropout: [0.05, -3.17],
    dropConnect: [0.45, -0.13],
  },
  alexnet: {
    flipout: [0.05, -3.62],
    reparam: [0.3, -2.01],
    dropout: [0.1, -1.39],
    dropConnect: [0.68, -0.08],
  },
};

/** Tables II and IV: AlexNet's coverage in percent at 1σ, 2σ and 3σ, at the settings in `PAPER_KNOBS`. */
// prettier-ignore
export const COVERAGE = {
  dropout: [[52.1, 84.2, 96.3], [65.0, 93.8, 99.3], [68.3, 95.0, 99.4], [73.1, 97.2, 99.8], [77.1, 98.4, 99.9]],
  dropConnect: [[54.9, 88.2, 96.9], [66.5, 96.0, 99.8], [68.3, 97.0, 99.6], [68.4, 98.1, 99.8], [76.2, 99.1, 99.9]],
  flipout: [[63.3, 91.9, 98.8], [65.1, 92.9, 98.9], [68.2, 95.2, 99.4], [70.0, 95.9, 99.7], [89.6, 99.4, 100]],
  reparam: [[66.3, 94.6, 99.4], [66.5, 94.8, 99.4], [67.6, 95.2, 99.6], [68.1, 95.5, 99.6], [70.0, 95.9, 99.6]],
};

/** Table III: Dropout, then Flipout, at each share of the training maps. */
export const TABLE_III = [
  {epistemic: [0.072, 0.08, 0.085, 0.102], aleatoric: [0.003, 0.003, 0.004, 0.006]},
  {epistemic: [0.013, 0.014, 0.024, 0.104], aleatoric: [0.002, 0.002, 0.003, 0.005]},
];

/** The true parameters of the map in Tables V and VII, and in the triangle plots. */
export const EXAMPLE = [0.0259, 0.15773, 3.65653e-9];

/** Tables V and VII: ω_b, ω_cdm, 10⁹ A_s and Ω_Λ, each as its mean and the distances to its 95% limits. */
// prettier-ignore
export const INTERVALS: Record<string, string[]> = {
  'Flipout, AlexNet': ['0.0259 +0.0021 −0.0021', '0.158 +0.019 −0.019', '3.659 +0.048 −0.049', '0.598 +0.045 −0.043'],
  'Flipout, VGG': ['0.0259 +0.0017 −0.0018', '0.155 +0.021 −0.021', '3.650 +0.057 −0.056', '0.604 +0.046 −0.047'],
  'RT, VGG': ['0.0265 +0.0016 −0.0016', '0.157 +0.019 −0.019', '3.669 +0.059 −0.063', '0.598 +0.043 −0.042'],
  'Dropout, VGG': ['0.0258 +0.0017 −0.0016', '0.158 +0.014 −0.015', '3.655 +0.046 −0.045', '0.597 +0.034 −0.032'],
  'Dropout, AlexNet': ['0.0245 +0.0040 −0.0039', '0.137 +0.038 −0.038', '3.59 +0.12 −0.14'],
  'RT, AlexNet': ['0.0237 +0.0065 −0.0064', '0.146 +0.036 −0.037', '3.633 +0.088 −0.093'],
};

/** Table VI: Dropout's coverage in percent, [parameter][level]. */
// prettier-ignore
export const TABLE_VI = {
  vgg: [[68.1, 95.1, 99.6], [63.3, 93.6, 98.9], [67.1, 94.5, 99.5]],
  alexnet: [[68.5, 95.7, 99.8], [66.7, 95.2, 99.4], [67.1, 95.7, 99.6]],
};
