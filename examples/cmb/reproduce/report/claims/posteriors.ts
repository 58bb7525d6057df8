// Claims on what the networks say of the parameters.
import {max, mean, transpose} from 'd3-array';
import {PRIOR} from '../../../sky/cosmology';
import {CELLS, NETWORKS, type Network} from '../../plan';
import type {Outcome, Results} from '../../results';
import {BEST_FOUR} from '../example';
import {fromTo, list} from '../format';
import {outcomesOf} from '../measures';
import {meanOf} from '../statistics';
import {judgeLeads, showLead, UNKNOWN, verdictOf, type Row} from './verdict';

/** The widths in the paper's Table V differ by up to 1.45. */
const SAME_WIDTH = 1.5;

/** Uniform on [−1, 1] in each parameter. */
const THE_PRIOR = {
  mean: PRIOR.map(() => 0),
  covariance: PRIOR.map((_, i) => PRIOR.map((_, k) => (i === k ? 1 / 3 : 0))),
};

export const RULE =
  'The hardest parameter has the largest root mean squared error on the scale of its prior, averaged over the methods. ' +
  `Posteriors are roughly the same if, for the four networks and the map of Table V, all 1σ intervals overlap and their widths are within a factor of ${SAME_WIDTH}. ` +
  'That is seen if it holds for every seed and each posterior differs from the control, the prior, by that test. It is not seen if it holds for no seed.';

function hardest(results: Results, network: Network): Row {
  const claim = `${PRIOR[0].symbol} is the hardest parameter for ${NETWORKS[network]}`;
  if (!results.preset.study) return [claim, UNKNOWN, 'This preset keeps no errors by parameter'];
  const cells = CELLS.filter((run) => run.network === network);
  const bySeed = transpose<Outcome>(cells.map((run) => outcomesOf(results, run)));
  const others = PRIOR.slice(1);
  const leads = others.map((_, k) => {
    const logRatio = ({byParameter}: Outcome) =>
      Math.log(byParameter![0].mse / byParameter![k + 1].mse) / 2;
    const lead = meanOf(bySeed.map((outcomes) => mean(outcomes, logRatio)!));
    // Two parameters' errors differ from map to map, and no number of seeds averages that out.
    return {...lead, error: Math.hypot(lead.error, 1 / Math.sqrt(results.preset.held.test))};
  });
  const each = others.map(({symbol}, k) => `${symbol} by ${showLead(leads[k], {isLog: true})}`);
  return [claim, judgeLeads(leads), `Its error exceeds that of ${list(each)}`];
}

/** The worst over pairs and parameters. Intervals overlap while `shift` is under 1. */
function disagreement(examples: Outcome['example'][]) {
  const pairs = PRIOR.flatMap((_, i) => {
    const marginals = examples.map((example) => ({
      centre: example.mean[i],
      std: Math.sqrt(example.covariance[i][i]),
    }));
    return marginals.flatMap((a) => marginals.map((b) => [a, b]));
  });
  return {
    shift: max(pairs, ([a, b]) => (a.centre - b.centre) / (a.std + b.std))!,
    ratio: max(pairs, ([a, b]) => a.std / b.std)!,
  };
}

const agrees = ({shift, ratio}: ReturnType<typeof disagreement>) => shift < 1 && ratio < SAME_WIDTH;

function samePosterior(results: Results): Row {
  const bySeed = transpose<Outcome['example']>(
    BEST_FOUR.map((run) => outcomesOf(results, run).map(({example}) => example)),
  );
  const haveLearned = !bySeed.flat().some((example) => agrees(disagreement([example, THE_PRIOR])));
  const seeds = bySeed.map(disagreement);
  const agreeing = seeds.filter(agrees).length;
  const [shifts, ratios] = [seeds.map(({shift}) => shift), seeds.map(({ratio}) => ratio)];
  return [
    'The methods give roughly the same posterior',
    seeds.length > 1
      ? verdictOf(haveLearned && agreeing === seeds.length, agreeing === 0)
      : UNKNOWN,
    `It holds for ${agreeing} of ${seeds.length} ${seeds.length > 1 ? 'seeds' : 'seed'}: at worst, means are ` +
      `${fromTo(shifts, 2)} times their summed σ apart, and widths differ by a factor of ${fromTo(ratios, 2)}`,
  ];
}

export const posteriors = (results: Results): Row[] => [
  ...(Object.keys(NETWORKS) as Network[]).map((network) => hardest(results, network)),
  samePosterior(results),
];
