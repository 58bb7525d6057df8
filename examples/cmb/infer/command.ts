import {resolve} from 'node:path';
import {choice, optional, readArguments, toggle, within, type Values} from '../cli/flags';
import {MAX_SIZE, MIN_SIZE, readMaps, type Maps} from './maps';
import {FIELD, PAPER_CONDITIONS, SIZE, type Conditions} from '../sky/instrument';

export const usage = `Usage: npm run -s cmb -- infer MAPS.npy|MAPS.fits [flags]

Prints ω_b, ω_cdm and A_s for each map of a NumPy array, [H, W] or [N, H, W] in μK, or of a FITS image.
A map is a rectangle of ${MIN_SIZE} to ${MAX_SIZE} pixels a side, with no mask. The pixel's size, the beam and τ must be
stated, by flags, by the FITS header or by --paper. The shipped networks take ${SIZE}² maps of ${FIELD}° of the
paper's sky, and the one on bands only periodic ones. All other maps go to a band-power likelihood and
NUTS. A map that is clearly unlike what is stated gets a warning, and no estimate.`;

const PAPER = `pixels of ${PAPER_CONDITIONS.pixel}′, no beam and τ = ${PAPER_CONDITIONS.tau}`;

export const flags = {
  model: choice(['bands', 'pixels', 'likelihood'], 'what answers where it applies', 'bands'),
  paper: toggle(`the paper’s sky for what is not stated: ${PAPER}`),
  pixel: optional(within(0.1, 30, 'a pixel’s side, in arcminutes')),
  beam: optional(within(0, 60, 'the Gaussian beam’s FWHM, in arcminutes')),
  tau: optional(within(0.01, 0.15, 'the optical depth to reionization')),
  noise: within(0, 1000, 'the white noise, in μK·arcmin', '0'),
  json: toggle('print a Prediction in physical units, with warnings, methods and assumptions'),
};

const WANTED = {
  pixel: '--pixel with a pixel’s side in arcminutes',
  beam: '--beam with the FWHM of beam and pixel window in arcminutes (0 for none)',
  tau: '--tau with the optical depth (Planck measured 0.054)',
};

/** From the flags, then the header, then `--paper`. Each can move the answer by many σ, so none is guessed. */
function conditionsOf(given: Values<typeof flags>, maps: Maps): Conditions {
  const conditions = {...PAPER_CONDITIONS, noise: given.noise};
  const missing: string[] = [];
  for (const name of ['pixel', 'beam', 'tau'] as const) {
    const inHeader = name === 'tau' ? undefined : maps[name];
    const value = given[name] ?? inHeader ?? (given.paper ? conditions[name] : undefined);
    if (value === undefined) missing.push(WANTED[name]);
    else conditions[name] = value;
    if (inHeader === undefined) continue;
    const stated = `${Number(inHeader.toPrecision(5))}′`;
    if (flags[name].read(`${value}`) === undefined) {
      throw new Error(
        `The header gives a ${name} of ${stated}, but it must be ${flags[name].wanted}. Pass --${name}.`,
      );
    }
    if (Math.abs(value! / inHeader - 1) > 1e-3) {
      console.warn(`Warning: --${name} ${value} overrides the header's ${stated}.`);
    }
  }
  if (missing.length > 0) {
    throw new Error(
      `The answer depends on what the file does not say. Pass ${missing.join(', and ')}. For maps of ` +
        'the paper’s simulated sky, pass --paper.',
    );
  }
  return {...conditions, pixel: maps.onSky?.(conditions.pixel) ?? conditions.pixel};
}

export async function run(args: string[]): Promise<void> {
  const [given, files] = readArguments(flags, args);
  if (files.length !== 1)
    throw new Error(`infer takes one .npy or FITS file, got ${files.length}.`);
  // npm runs its scripts in the package's folder, and says here where the user was.
  const maps = readMaps(resolve(process.env.INIT_CWD ?? '.', files[0]));
  const conditions = conditionsOf(given, maps);

  const {formatAssumptions, formatConstraints, inferParameters} = await import('./constraints');
  const result = await inferParameters(maps, conditions, given.model);
  result.warnings.forEach((warning, index) => {
    if (warning) console.warn(`Warning: map ${index} ${warning}`);
  });
  const text = `${formatConstraints(result)}\n\n${formatAssumptions(result.assumptions)}`;
  console.log(given.json ? JSON.stringify(result) : text);
  if (result.warnings.every(Boolean)) throw new Error('No map could be answered.');
}
