import {resolve} from 'node:path';
import {choice, number, readArguments, toggle} from '../flags';
import {MAX_SIZE, MIN_SIZE, readMaps} from '../infer/maps';
import {FIELD, PAPER_CONDITIONS, SIZE} from '../sky/instrument';

export const usage = `Usage: npm run -s cmb -- infer MAPS.npy|MAPS.fits [flags]

Prints ω_b, ω_cdm and A_s for each map of a NumPy array, [H, W] or [N, H, W] in μK, or of a FITS image.
A map is a rectangle of ${MIN_SIZE} to ${MAX_SIZE} pixels a side, with no mask. The shipped networks take ${SIZE}² maps of ${FIELD}°
under the default flags, and the one on bands only periodic ones. All other maps go to a band-power
likelihood and NUTS. A map that is clearly unlike what the flags say gets a warning, and the prior in
place of an estimate. A small error in the flags can pass for other parameters.`;

const within = (low: number, high: number) =>
  number(`a number from ${low} to ${high}`, (value) => value >= low && value <= high);

export const flags = {
  model: {
    ...choice(['bands', 'pixels', 'likelihood']),
    default: 'bands',
    help: 'what answers where it applies',
  },
  beam: {...within(0, 60), default: '0', help: 'the Gaussian beam’s FWHM, in arcminutes'},
  noise: {...within(0, 1000), default: '0', help: 'the white noise, in μK·arcmin'},
  pixel: {
    ...within(0.1, 30),
    optional: true as const,
    help: `a pixel’s side in arcminutes, by default the FITS header’s or ${PAPER_CONDITIONS.pixel}`,
  },
  tau: {
    ...within(0.01, 0.15),
    default: `${PAPER_CONDITIONS.tau}`,
    help: 'the optical depth to reionization',
  },
  json: {
    ...toggle,
    help: 'print a Prediction in physical units, with warnings, methods and assumptions',
  },
};

export async function run(args: string[]): Promise<void> {
  const [{json, model, pixel: given, ...instrument}, files] = readArguments(flags, args);
  if (files.length !== 1)
    throw new Error(`infer takes one .npy or FITS file, got ${files.length}.`);
  // npm runs its scripts in the package's folder, and says here where the user was.
  const maps = readMaps(resolve(process.env.INIT_CWD ?? '.', files[0]));
  const pixel = given ?? maps.pixel ?? PAPER_CONDITIONS.pixel;
  if (flags.pixel.read(`${pixel}`) === undefined) {
    throw new Error(
      `The header gives pixels of ${pixel}′, but they must be ${flags.pixel.wanted}. Pass --pixel.`,
    );
  }
  if (maps.pixel && Math.abs(maps.pixel / pixel - 1) > 1e-3) {
    console.warn(`Warning: --pixel ${pixel} overrides the header's ${maps.pixel.toPrecision(5)}′.`);
  }

  const {formatAssumptions, formatConstraints, inferParameters} =
    await import('../infer/constraints');
  const result = await inferParameters(maps, {pixel, ...instrument}, model);
  result.warnings.forEach((warning, index) => {
    if (warning) console.warn(`Warning: map ${index} ${warning} Its row shows the prior.`);
  });
  const text = `${formatConstraints(result)}\n\n${formatAssumptions(result.assumptions)}`;
  console.log(json ? JSON.stringify(result) : text);
  if (result.warnings.every(Boolean)) throw new Error('No map could be answered.');
}
