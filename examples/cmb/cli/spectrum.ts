import {PRIOR} from '../sky/cosmology';
import {L_MIN, temperatureSpectrum} from '../sky/spectrum';
import {number, readFlags} from './flags';

const insidePrior = ({low, high}: (typeof PRIOR)[number], help: string) =>
  number(`in the prior's range [${low}, ${high}]`, (x) => x >= low && x <= high, help);

export const usage = `Usage: npm run -s cmb -- spectrum --omega-b 0.022 --omega-cdm 0.12 --a-s 2.2e-9

Prints the lensed temperature spectrum as CSV: ell, and C_ell in μK².`;

export const flags = {
  omegaB: insidePrior(PRIOR[0], 'baryon density'),
  omegaCdm: insidePrior(PRIOR[1], 'cold dark matter density'),
  aS: insidePrior(PRIOR[2], 'primordial amplitude'),
};

export function run(args: string[]): void {
  const cl = temperatureSpectrum(readFlags(flags, args));
  const rows = Array.from(cl, (value, ell) => `${ell},${value.toExponential(6)}`).slice(L_MIN);
  console.log(['ell,cl', ...rows].join('\n'));
}
