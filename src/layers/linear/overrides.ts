import type {Rng} from '../../core/random/rng';
import type {KernelLaw, RandomWeight} from '../weights/random-weight';

interface DeprecatedMembers {
  kernelLaw(): KernelLaw;
  kernelNoise(count: number, rng: Rng): Float32Array;
}

/** Makes a kernel follow the deprecated members of its layer, which a subclass may override. */
export function followOverrides(kernel: RandomWeight, layer: DeprecatedMembers): void {
  kernel.law = () => layer.kernelLaw();
  kernel.noise = (count, rng) => layer.kernelNoise(count, rng);
}
