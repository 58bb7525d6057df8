import {fixed} from '../format';
import type {Measure} from '../measures';
import {reachOf, type Estimate} from '../statistics';

export const SEEN = 'seen';
export const NOT_SEEN = 'not seen';
export const UNKNOWN = 'cannot tell';
export type Verdict = typeof SEEN | typeof NOT_SEEN | typeof UNKNOWN;

export type Row = [claim: string, verdict: Verdict, evidence: string];

/** A smaller lead is a tie. It is in nats for an NLL, and is about 10% for a logarithm. */
export const TIE = 0.1;

/** Evidence for a claim comes first, so that a small but clear effect is still seen. */
export function verdictOf(isShown: boolean, isRefuted: boolean): Verdict {
  if (isShown) return SEEN;
  return isRefuted ? NOT_SEEN : UNKNOWN;
}

/**
 * Judges a claim that every lead is positive. One lead is enough to refute it, so that test is
 * widened for their number. Showing it takes them all, which needs no such allowance.
 */
export function judgeLeads(leads: Estimate[]): Verdict {
  const isClear = (lead: Estimate) => lead.value > reachOf(lead);
  const isAtMostTie = (lead: Estimate) =>
    !isClear(lead) && lead.value + reachOf(lead, leads.length) < TIE;
  return verdictOf(leads.every(isClear), leads.some(isAtMostTie));
}

/** A lead with its 95% interval. */
export function showLead(lead: Estimate, {isLog}: Pick<Measure, 'isLog'>): string {
  const reach = reachOf(lead);
  if (!isLog) return `${fixed(lead.value, 2)} ± ${fixed(reach, 2)}`;
  const [ratio, low, high] = [0, -reach, reach].map((by) => fixed(Math.exp(lead.value + by), 2));
  return `a factor of ${ratio} (${low} to ${high})`;
}
