import * as tf from '@tensorflow/tfjs-core';
import type * as tfl from '@tensorflow/tfjs-layers';
import {klTermsOf} from '../layers/kl';

/** Scalars, by output or by layer. */
type Terms = Record<number, tf.Tensor>;

/** The last value stands, since a callback may evaluate the model just before the step. */
function keepAt(terms: Terms, index: number, value: tf.Tensor): void {
  terms[index]?.dispose();
  terms[index] = tf.keep(value);
}

/** Splits the loss of stock training steps into `nll` and `kl`, without computing either again. */
export class LossParts {
  /** The terms of the step under way, between `beginStep` and `endStep`. */
  private terms?: {nll: Terms; kl: Terms};
  /** The sums over this epoch's rows of [nll, kl]. */
  private totals?: tf.Tensor;
  private rows = 0;
  private readonly stockLosses;
  private readonly klTerms;

  constructor(private readonly model: tfl.LayersModel) {
    this.stockLosses = model.lossFunctions;
    model.lossFunctions = this.stockLosses.map((loss, i) => (yTrue, yPred) => {
      const values = loss(yTrue, yPred);
      if (this.terms) keepAt(this.terms.nll, i, tf.mean(values));
      return values;
    });
    this.klTerms = klTermsOf(model);
    for (const [i, term] of this.klTerms.entries()) {
      term.observer = (penalty) => this.terms && keepAt(this.terms.kl, i, tf.clone(penalty));
    }
  }

  beginStep(): void {
    this.terms = {nll: {}, kl: {}};
  }

  /** The step's two parts, for the caller to dispose. */
  endStep(rows: number): {nll: tf.Tensor; kl: tf.Tensor} {
    const {terms, totals} = this;
    const [nll, kl] = [terms?.nll, terms?.kl].map((part) => {
      const list = Object.values(part ?? {});
      return list.length > 0 ? tf.addN(list) : tf.scalar(0);
    });
    this.totals = tf.tidy(() => tf.add(totals ?? 0, tf.mul(tf.stack([nll, kl]), rows)));
    this.rows += rows;
    this.terms = undefined;
    tf.dispose([terms, totals] as tf.TensorContainer);
    return {nll, kl};
  }

  async endEpoch(): Promise<tfl.Logs> {
    const {totals, rows} = this;
    [this.totals, this.rows] = [undefined, 0];
    const [nll, kl] = (await totals?.data().finally(() => totals.dispose())) ?? [NaN, NaN];
    return {nll: nll / rows, kl: kl / rows};
  }

  detach(): void {
    this.model.lossFunctions = this.stockLosses;
    for (const term of this.klTerms) Object.assign(term, {observer: undefined, annealing: 1});
    tf.dispose([this.terms, this.totals] as tf.TensorContainer);
  }
}
