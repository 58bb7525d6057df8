// Draws the figures of docs/plots.md, from synthetic data: npx tsx scripts/plot-gallery.ts
import {mkdirSync, writeFileSync} from 'node:fs';
import * as plot from 'tfjs-bayes/plot';
import {normalCdf, normalQuantile} from '../src/core/math/special';
import {Rng} from '../src/core/random/rng';

const rng = new Rng(1);
const list = <T>(length: number, item: (i: number) => T) => Array.from({length}, (_, i) => item(i));

function triangle(): string {
  const samples = list(20_000, () => {
    const z = rng.normal();
    const curved = 0.12 + 0.002 * (0.5 * z * z + 0.6 * rng.normal());
    return [2.1e-9 + 4e-11 * z, curved, 0.04 * Math.abs(rng.normal())];
  });
  const gaussian = {
    mean: [2.12e-9, 0.123, 0.07],
    covariance: [
      [9e-22, 3e-14, -2e-13],
      [3e-14, 3e-6, 0],
      [-2e-13, 0, 3e-4],
    ],
  };
  return plot.trianglePlot(
    [
      {samples, label: 'Samples'},
      {...gaussian, label: 'Gaussian'},
    ],
    {
      labels: ['A_{s}', 'ω_{cdm}', 'r'],
      truth: [2.11e-9, 0.121, 0.05],
      bounds: [null, null, [0, null]],
    },
  );
}

function reliability(): string {
  const expected = list(19, (i) => (i + 1) / 20);
  const curve = (label: string, width: number) => {
    const observed = expected.map((p) => 2 * normalCdf(width * normalQuantile((1 + p) / 2)) - 1);
    return {expected, observed, label};
  };
  return plot.reliabilityPlot([curve('Too narrow', 0.6), curve('Too wide', 1.4)]);
}

function prediction(): string {
  const y = list(80, () => [1e-9 + 3e-9 * rng.uniform(), 1e5 + 4e5 * rng.uniform()]);
  const std = y.map(([, price]) => [1.5e-10, 0.1 * price]);
  const mean = y.map((row, n) => row.map((value, i) => value + std[n][i] * rng.normal()));
  return plot.predictionPlot({mean, std}, y, {labels: ['A_{s}', 'price']});
}

function band(): string {
  const x = list(101, (i) => i / 10 - 5);
  const noise = (at: number) => 0.25 + 0.03 * at;
  const seen = list(70, () => 6 * rng.uniform() - 3);
  const data = {x: seen, y: seen.map((at) => Math.sin(at) + noise(at) * rng.normal())};
  const fit = {
    mean: x.map((at) => Math.sin(at) + 0.004 * at ** 3),
    aleatoricStd: x.map(noise),
    epistemicStd: x.map((at) => 0.06 + 0.0008 * at ** 4),
  };
  return plot.bandPlot(x, fit, {data, truth: x.map(Math.sin)});
}

function history(): string {
  const nll = list(60, (i) => 3 / (1 + i / 3) - 1);
  const logs = {
    nll,
    val_nll: nll.map((value, i) => value + 0.004 * i + 0.03 * rng.normal()),
    kl: list(60, (i) => 0.2 + 5 * Math.exp(-i / 10)),
  };
  return plot.historyPlot(logs, {logScale: true});
}

function rank(): string {
  const rankOf = (z: number) => Math.floor(100 * normalCdf(z));
  const ranks = list(500, () => [rng.normal(), 1.5 * rng.normal(), rng.normal() - 0.4].map(rankOf));
  return plot.rankPlot({ranks, samples: 99}, {labels: ['a right θ', 'a narrow θ', 'a biased θ']});
}

/** Two experiments that share some parameters, among them an angle near 0 and a whole number. */
function overlay(): string {
  const turn = 2 * Math.PI;
  const first = list(10_000, () => {
    const z = rng.normal();
    const count = Math.max(0, Math.round(3 + 0.8 * z + rng.normal()));
    return [(0.1 * z + turn) % turn, 0.02 * Math.abs(rng.normal()), count];
  });
  const second = list(10_000, () => [
    0.05 * Math.abs(rng.normal()),
    turn - 0.2 + 0.06 * rng.normal(),
  ]);
  return plot.trianglePlot(
    [
      {samples: first, names: ['phase', 'r', 'sources'], label: 'Survey'},
      {samples: second, names: ['r', 'phase'], label: 'Follow-up'},
    ],
    {
      labels: {phase: '$\\phi_0$'},
      bounds: {phase: [0, turn], r: [0, null], sources: [0, null]},
      periodic: {phase: true},
      integer: {sources: true},
    },
  );
}

function quantiles(): string {
  const x = list(81, (i) => i / 20);
  const value = (at: number, z: number) => Math.exp(0.4 * at + 0.45 * z);
  const levels = [0.025, 0.25, 0.5, 0.75, 0.975];
  const rows = x.map((at) => [levels.map((p) => value(at, normalQuantile(p)))]);
  const seen = list(120, () => 4 * rng.uniform());
  const data = {x: seen, y: seen.map((at) => value(at, rng.normal()))};
  return plot.bandPlot(x, {quantiles: rows, levels}, {data});
}

function check(): string {
  const simulated = list(1000, () => [5 + 0.2 * rng.normal(), Math.exp(0.15 * rng.normal())]);
  const observed = [5.1, 1.75];
  const pValues = observed.map((value, i) => {
    const above = simulated.filter((row) => row[i] >= value).length;
    return (2 * (1 + Math.min(above, 1000 - above))) / 1001;
  });
  return plot.predictiveCheckPlot({observed, simulated, pValues, names: ['mean', 'spread']});
}

const figures = {triangle, reliability, prediction, band, history, rank, overlay, quantiles, check};
mkdirSync('docs/figures', {recursive: true});
for (const [name, draw] of Object.entries(figures)) {
  writeFileSync(`docs/figures/plot-${name}.svg`, draw());
}
