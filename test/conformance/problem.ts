// The network that every backend must agree on: two convolutions round a renormalization and a
// pool, then eight dense layers and a Gaussian head. That makes ten KL terms, as in the paper's VGG.
import {Rng} from '../../src/core/random/rng';

export const ROWS = 4;
export const IMAGE = [6, 6, 2];
export const SLOPE = 0.2;
export const EXAMPLES = 50;
export const CLIP_NORM = 0.01;
export const DRAWS = 3;
export const SEEDS = {fit: 21, predict: 22};
export const TARGETS = {targetMean: [1, -2], targetScale: [2, 0.5]};

const rng = new Rng(20);
const normals = (count, mean = 0, std = 1) =>
  Array.from(rng.normals(count), (value) => Math.fround(mean + std * value));

export const x = normals(ROWS * 72);
export const y = normals(ROWS * 2);

function randomLayer(shape) {
  const size = shape.reduce((a, b) => a * b);
  const outputs = shape.at(-1);
  // At ρ = −17, σ is lost in 1 + σ.
  const rho = normals(size, -2.5, 0.5).with(0, -17).with(1, -13);
  return {
    shape,
    mean: normals(size, 0, (outputs / size) ** 0.5),
    rho,
    bias: normals(outputs, 0, 0.1),
  };
}

export const random = [[3, 3, 2, 3], [2, 2, 3, 4], [16, 4], ...Array(7).fill([4, 4])].map(
  randomLayer,
);
export const renorm = {gamma: normals(3, 1, 0.2), beta: normals(3, 0, 0.2)};
export const moving = {mean: normals(3, 0, 0.3), variance: normals(3, 1, 0.1)};
export const head = {
  kernel: normals(8),
  bias: normals(2),
  scaleKernel: normals(12),
  scaleBias: normals(3, 0, 0.3),
};

const [first, ...others] = random.map(({mean, rho, bias}) => [mean, rho, bias]);

/** In the order of the model's `trainableWeights`. */
export const weights = [first, Object.values(renorm), ...others, Object.values(head)].flat();
