import type {Rng} from '../../core/random/rng';
import {normalKl} from '../../kernels';
import {
  GaussianWeight,
  normalNoise,
  type KernelLaw,
  type RandomWeight,
} from '../weights/random-weight';

interface DeprecatedMembers {
  kernelLaw(): KernelLaw;
  kernelNoise(count: number, rng: Rng): Float32Array;
}

/** Makes a kernel follow the deprecated members of its layer, which a subclass may override. */
export function followOverrides(kernel: RandomWeight, layer: DeprecatedMembers): void {
  kernel.law = () => layer.kernelLaw();
  kernel.noise = (count, rng) => layer.kernelNoise(count, rng);
  if (!(kernel instanceof GaussianWeight)) return;
  kernel.perturb = (rng) => {
    const {center, spread} = kernel.law();
    return {mean: center, perturbation: normalNoise(spread, rng)};
  };
  kernel.divergence = () => {
    const {center, spread} = kernel.law();
    return normalKl(center, spread, ...kernel.prior());
  };
}
