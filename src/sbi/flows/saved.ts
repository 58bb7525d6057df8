import {
  checkSaved,
  countTo,
  finite,
  floats,
  list,
  oneOf,
  optional,
  positive,
  record,
} from '../schema';
import type {DensityState} from './density';
import {MAX_DIMENSIONS} from './fit';
import {checkSize, Flow} from './flow';
import {LIMITS} from './options';

export const SCALE = record({
  mean: finite,
  std: finite,
  squash: optional(record({center: finite, width: positive})),
});

/** @param regressors how many slopes there are for each value. */
export function preparationSchema(dimensions: number, contextWidth: number, regressors: number) {
  return {
    scales: list(SCALE, dimensions),
    contextScales: list(SCALE, contextWidth),
    regression: record({
      intercept: list(finite, dimensions),
      slopes: list(list(finite, regressors), dimensions),
      factor: list(list(finite, dimensions), dimensions),
    }),
  };
}

/** Checks the flow that is stored under `key`. */
export function readDensity(
  where: string,
  saved: Record<string, unknown>,
  key: string,
): DensityState {
  const check = (fields: Parameters<typeof record>[0]) =>
    checkSaved(where, record({[key]: record(fields)}), saved);
  check({
    weights: floats((length) => length > 0),
    contextScales: list(SCALE),
    regression: record({slopes: list(list(finite))}),
  });
  const state = saved[key] as DensityState;
  check({
    architecture: record({
      flow: oneOf('spline', 'maf'),
      transforms: countTo(LIMITS.transforms),
      hiddenUnits: countTo(LIMITS.hiddenUnits),
      bins: countTo(LIMITS.bins),
      dimensions: countTo(MAX_DIMENSIONS),
      contextWidth: oneOf(state.contextScales.length),
    }),
  });
  checkSize(where, state.architecture);
  const {dimensions, contextWidth} = state.architecture;
  const regressors = state.regression.slopes[0]?.length > 0 ? contextWidth : 0;
  check({
    ...preparationSchema(dimensions, contextWidth, regressors),
    weights: floats((length) => length === new Flow(state.architecture).size),
  });
  return state;
}
