// Three tasks of Lueckmann et al. (2021), "Benchmarking simulation-based inference".
import * as sbi from 'tfjs-bayes/sbi';

export interface Task {
  prior: sbi.Prior;
  simulator: sbi.Simulator<number[]>;
  /** The published C2ST at 10,000 simulations: the mean over ten observations. */
  published: {npe: number; nle: number};
  /** The posterior, where it has a closed form. */
  exactPosterior?: (x: number[]) => sbi.Prior;
}

const filled = (length: number, value: number) => new Array<number>(length).fill(value);

export const tasks: Record<string, Task> = {
  two_moons: {
    prior: sbi.boxUniform([-1, -1], [1, 1]),
    simulator([a, b], rng) {
      const angle = Math.PI * (rng.uniform() - 0.5);
      const radius = 0.1 + 0.01 * rng.normal();
      return [
        radius * Math.cos(angle) + 0.25 - Math.abs(a + b) / Math.SQRT2,
        radius * Math.sin(angle) + (b - a) / Math.SQRT2,
      ];
    },
    published: {npe: 0.606, nle: 0.713},
  },
  slcp: {
    prior: sbi.boxUniform(filled(5, -3), filled(5, 3)),
    simulator([meanX, meanY, rootX, rootY, correlation], rng) {
      const stdX = Math.sqrt(rootX ** 4 + 1e-6);
      const shared = (Math.tanh(correlation) * rootX ** 2 * rootY ** 2) / stdX;
      const own = Math.sqrt(rootY ** 4 + 1e-6 - shared ** 2);
      return filled(4, 0).flatMap(() => {
        const z = rng.normal();
        return [meanX + stdX * z, meanY + shared * z + own * rng.normal()];
      });
    },
    published: {npe: 0.901, nle: 0.771},
  },
  gaussian_linear: {
    prior: sbi.normal(filled(10, 0), Math.sqrt(0.1)),
    simulator: (theta, rng) => theta.map((value) => value + Math.sqrt(0.1) * rng.normal()),
    published: {npe: 0.552, nle: 0.555},
    exactPosterior: (x) =>
      sbi.normal(
        x.map((value) => value / 2),
        Math.sqrt(0.05),
      ),
  },
};
