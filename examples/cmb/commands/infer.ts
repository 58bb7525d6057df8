import {resolve} from 'node:path';
import {readArguments, toggle} from '../flags';
import {FIELD, readMaps, SIZE} from '../infer/maps';

export const usage = `Usage: npm run -s cmb -- infer MAPS.npy [--json]

Prints ω_b, ω_cdm and A_s for each map in a NumPy file of shape [${SIZE}, ${SIZE}] or [N, ${SIZE}, ${SIZE}]:
float32 or float64, in μK, periodic, ${FIELD}° a side, with no noise or beam. A map that is clearly unlike
those gets a warning, and the prior in place of an estimate. A beam under 2′, or a field a few percent
off, can pass for other parameters.`;

export const flags = {
  json: {...toggle, help: 'print a Prediction in physical units, with each map’s warnings'},
};

export async function run(args: string[]): Promise<void> {
  const [{json}, files] = readArguments(flags, args);
  if (files.length !== 1) throw new Error(`infer takes one .npy file, got ${files.length}.`);
  // npm runs its scripts in the package's folder, and says here where the user was.
  const maps = readMaps(resolve(process.env.INIT_CWD ?? '.', files[0]));

  const {formatConstraints, inferParameters} = await import('../infer/constraints');
  const result = await inferParameters(maps);
  result.warnings.forEach((warning, index) => {
    if (warning) console.warn(`Warning: map ${index} ${warning} Its row shows the prior.`);
  });
  console.log(json ? JSON.stringify(result) : formatConstraints(result));
}
