import type {Data} from '../../core/data';
import {checkFinite, checkOptions, refuse} from '../../core/options';
import {checkLength, readLabels, readText, toList} from './data';
import {sampledMarginal} from '../density/marginal';
import {readPosteriors, type Distribution, type Posterior} from './posterior';

/** A function of the parameters, shown as one more of them. */
export interface DerivedParameter {
  label: string;
  value(theta: number[]): number;
}

export interface ParameterOptions {
  /** One per parameter. `_{...}` and `^{...}` make sub- and superscripts. Default: θ₁, θ₂, ... */
  labels?: readonly string[];
  /** The true values, with `null` where unknown. Those of derived parameters follow from them. */
  truth?: Data | readonly (number | null)[];
  /** Shown after the others. */
  derived?: readonly DerivedParameter[];
}

export const PARAMETER_OPTIONS = ['labels', 'truth', 'derived'];

/** Posteriors over the same parameters, derived ones included. */
export interface Comparison {
  posteriors: Distribution[];
  labels: string[];
  truth: (number | null)[];
  /** How many parameters are not derived. */
  size: number;
}

function readDerived(where: string, derived: unknown = []): DerivedParameter[] {
  if (!Array.isArray(derived)) refuse(where, 'derived', 'an array of {label, value}', derived);
  return derived.map((item, i) => {
    checkOptions(`${where}, derived[${i}]`, item, ['label', 'value']);
    if (typeof item.value !== 'function') {
      refuse(where, `derived[${i}].value`, 'a function', item.value);
    }
    return {
      label: readText(where, `derived[${i}].label`, item.label),
      value(theta) {
        const value = item.value([...theta]);
        if (Number.isFinite(value)) return value;
        return refuse(where, `derived[${i}].value([${theta}])`, 'a finite number', value);
      },
    };
  });
}

function readTruth(where: string, truth: unknown, size: number, derived: DerivedParameter[]) {
  const list = truth === undefined ? Array(size).fill(null) : toList(where, 'truth', truth);
  const known = list.map((value, i) =>
    value === null ? null : checkFinite(where, `truth[${i}]`, value),
  );
  if (known.length === size + derived.length) return known;
  checkLength(where, 'truth', known, size);
  const isWhole = known.every((value) => value !== null);
  return [...known, ...derived.map(({value}) => (isWhole ? value(known as number[]) : null))];
}

export function readComparison(
  where: string,
  input: Posterior | readonly Posterior[],
  options: ParameterOptions,
  mostParameters?: number,
): Comparison {
  const derived = readDerived(where, options.derived);
  const given = readPosteriors(where, input, {samples: derived.length > 0, mostParameters});
  const size = given[0].marginals.length;
  const posteriors = given.map((posterior) => {
    const {marginals, weights} = posterior;
    const row = (n: number) => marginals.map(({values}) => values[n]);
    const added = derived.map(({value}) =>
      sampledMarginal(
        weights.map((_, n) => value(row(n))),
        weights,
      ),
    );
    return {...posterior, marginals: [...marginals, ...added]};
  });
  const labels = [...readLabels(where, options.labels, size, 'θ'), ...derived.map((d) => d.label)];
  return {posteriors, labels, truth: readTruth(where, options.truth, size, derived), size};
}
