import {dot} from '../../core/math/linalg';
import {LOG_TWO_PI} from '../../core/math/special';
import {logJacobians, type Preparation} from '../flows/density';
import {whiten} from '../flows/regression';
import {standardize} from '../data/scaler';
import {broadcast, rowOf, zeros32, type Table32, type Table64} from '../data/tables';

/** The number of products of 1 to `degree` of so many variables. */
export function countMonomials(variables: number, degree: number): number {
  let count = 1;
  for (let i = 1; i <= degree; i++) count = (count * (variables + i)) / i;
  return count - 1;
}

/** For each row, all products of 1 to `degree` of its entries, lowest degree first. */
export function monomials(data: Table32, degree: number): Table32 {
  // Each is an earlier one, or 1, times a variable that is no earlier than any already in it.
  const recipes = Array.from({length: data.shape[1]}, (_, variable) => ({base: -1, variable}));
  const width = countMonomials(data.shape[1], degree);
  for (let base = 0; recipes.length < width; base++) {
    for (let variable = recipes[base].variable; variable < data.shape[1]; variable++) {
      recipes.push({base, variable});
    }
  }
  const result = zeros32(data.shape[0], width);
  for (let row = 0; row < data.shape[0]; row++) {
    const [from, to] = [rowOf(data, row), rowOf(result, row)];
    recipes.forEach(({base, variable}, j) => (to[j] = from[variable] * (base < 0 ? 1 : to[base])));
  }
  return result;
}

export interface GaussianState extends Preparation {
  degree: number;
}

/** N(x; μ(θ), Σ), where μ is a polynomial in θ and Σ is constant. */
export class GaussianLikelihood {
  constructor(readonly state: GaussianState) {}

  /** L⁻¹(x − μ(θ)), which is white noise if the model is right. */
  residuals(features: Table64, theta: Table64): Table32 {
    const {scales, contextScales, regression, degree} = this.state;
    const terms = monomials(standardize(contextScales, theta), degree);
    return whiten(regression, broadcast(standardize(scales, features), theta.shape[0]), terms);
  }

  logProb(features: Table64, theta: Table64): Float64Array {
    const white = this.residuals(features, theta);
    const [jacobian] = logJacobians(this.state, features);
    return new Float64Array(theta.shape[0]).map((_, i) => {
      const row = rowOf(white, i);
      return jacobian - (dot(row, row) + white.shape[1] * LOG_TWO_PI) / 2;
    });
  }
}
