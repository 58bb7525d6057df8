// Claims that one network beats others.
import {min} from 'd3-array';
import {CELLS, cell, METHODS, NETWORKS, planOf} from '../../plan';
import type {Method, Network, Run} from '../../plan';
import type {Results} from '../../results';
import {list} from '../format';
import {EARLY_NLL, EPISTEMIC, NLL, WIDTH, type Measure} from '../measures';
import {outcomeOf} from '../section';
import {difference, overSeeds, single} from '../statistics';
import {judgeLeads, NOT_SEEN, SEEN, showLead, TIE, UNKNOWN, type Row} from './verdict';

export const RULE =
  'A lead is the difference between two means over seeds, and is positive where it agrees with the claim. ' +
  'It is given with Welch’s 95% interval, which counts the luck of seeds but not that of the shared test maps. ' +
  'A claim is seen if the interval lies above zero against every rival. It is not seen if some rival is ahead or tied, ' +
  `which means that no lead is clear and one of ${TIE} in NLL, or of about ${100 * TIE}% in a width, is ruled out. ` +
  'Each rival is a chance to fail by luck, so that test uses a wider interval than the one shown (Bonferroni’s). ' +
  'The paper compares each method’s best setting, and Table I has only one. So we cannot tell if the best settings of the sweeps contradict its verdict by over two standard errors. ' +
  'A width is the root of the mean predicted variance of the scaled parameters, so unlike the NLL it takes no account of their correlations.';

const BOTH = Object.keys(NETWORKS) as Network[];

export const leadOver = (results: Results, winner: Run, loser: Run, {of}: Measure) =>
  difference(overSeeds(results, loser, of), overSeeds(results, winner, of));

/** The best value along the sweep of a cell, if it has one. */
function bestSwept(results: Results, like: Run, {of}: Measure) {
  const runs = Object.values(planOf(results.preset).sweeps).flat();
  const own = runs.filter(
    ({network, method}) => network === like.network && method === like.method,
  );
  const best = min(own, (run) => of(outcomeOf(results, run)));
  return best === undefined ? undefined : single(results, best, like, of);
}

function winsSweeps(results: Results, winner: Run, loser: Run, measure: Measure): boolean {
  const [a, b] = [loser, winner].map((run) => bestSwept(results, run, measure));
  if (!a || !b) return false;
  const {value, error} = difference(a, b);
  return value > 2 * error;
}

function ranking(results: Results, claim: string, method: Method, measure: Measure, last = false) {
  return BOTH.map((network): Row => {
    const own = cell(network, method);
    const rivals = CELLS.filter((run) => run.network === network && run.method !== method);
    const leads = rivals.map((rival) =>
      last ? leadOver(results, rival, own, measure) : leadOver(results, own, rival, measure),
    );
    const each = rivals.map((run, i) => `${METHODS[run.method]} by ${showLead(leads[i], measure)}`);
    const [title, verdict] = [`${claim} on ${NETWORKS[network]}`, judgeLeads(leads)];
    const evidence = `${measure.name}: it ${last ? 'trails' : 'leads'} ${list(each)}`;

    const outdoes = (a: Run, b: Run) =>
      last ? winsSweeps(results, b, a, measure) : winsSweeps(results, a, b, measure);
    const reversed = rivals.filter((rival) => outdoes(rival, own));
    if (verdict === SEEN && reversed.length > 0) {
      const names = list(reversed.map((run) => METHODS[run.method]));
      return [
        title,
        UNKNOWN,
        `${evidence}, but the sweeps’ best settings reverse the order with ${names}`,
      ];
    }
    if (verdict === NOT_SEEN && rivals.every((rival) => outdoes(own, rival)))
      return [title, UNKNOWN, `${evidence}, but the sweeps’ best settings agree with the claim`];
    return [title, verdict, evidence];
  });
}

export const methods = (results: Results): Row[] => [
  ...ranking(results, 'Flipout is best', 'flipout', NLL),
  ...ranking(results, 'DropConnect is worst', 'dropConnect', NLL, true),
  ...ranking(results, 'Flipout converges fastest', 'flipout', EARLY_NLL),
  ...ranking(results, 'Flipout has the tightest contours', 'flipout', WIDTH),
  ...ranking(results, 'Flipout has the smallest epistemic part', 'flipout', EPISTEMIC),
];

export function choices(results: Results): Row[] {
  const control = (
    claim: string,
    network: Network,
    variant: Run['variant'],
    measure = NLL,
    chosen?: Run['variant'],
  ): Row => {
    const title = `${claim} on ${NETWORKS[network]}`;
    if (!results.preset.study) return [title, UNKNOWN, 'This preset has no control'];
    const run = cell(network, 'flipout');
    const lead = leadOver(results, {...run, variant: chosen}, {...run, variant}, measure);
    const evidence = `${measure.name}: it leads its control by ${showLead(lead, measure)}`;
    const verdict = judgeLeads([lead]);
    // This failure may be our own doing, so it does not count against the paper.
    if (verdict === NOT_SEEN && chosen === 'paperRenorm' && results.preset.sky.cutOuts)
      return [
        title,
        UNKNOWN,
        `${evidence}, but it learns poorly under our head, which reads means`,
      ];
    return [title, verdict, evidence];
  };
  return [
    control('Normalization does better', 'vgg', 'noRenorm'),
    control('Normalization converges faster', 'vgg', 'noRenorm', EARLY_NLL),
    control('Renormalization does better', 'vgg', 'noRenorm', NLL, 'paperRenorm'),
    control('Renormalization converges faster', 'vgg', 'noRenorm', EARLY_NLL, 'paperRenorm'),
    ...BOTH.map((network) => control('A trainable prior does better', network, 'fixedPrior')),
    ...BOTH.map((network) =>
      control('A deterministic last layer does better', network, 'randomHead'),
    ),
  ];
}
