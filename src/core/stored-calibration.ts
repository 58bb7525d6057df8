import {checkChoice, refuse} from './options';

export const VERSION = 1;
/** Those of `fitCalibration`. */
export const METHODS = ['temperature', 'beta', 'conformal'] as const;

/** Refuses a stored calibration that `maker` did not write, or that a later release did. */
export function checkStored(
  where: string,
  calibration: {version: number; method: string},
  maker: string,
  methods: readonly string[],
): void {
  if (typeof calibration !== 'object' || !Number.isInteger(calibration?.version)) {
    refuse(where, 'the calibration', `an object from ${maker}, with a version`, calibration);
  }
  if (calibration.version > VERSION) {
    throw new Error(
      `${where}: the calibration has version ${calibration.version}, but this release reads ` +
        `version ${VERSION}. Upgrade tfjs-bayes.`,
    );
  }
  checkChoice(where, 'calibration.version', calibration.version, [VERSION]);
  checkChoice(where, `calibration.method, as ${maker} sets it,`, calibration.method, methods);
}
