import {extent, range, sort} from 'd3-array';
import * as plot from 'tfjs-bayes/plot';
import {HALF_WIDTHS, LABELS, physicalValues, PRIOR_CENTRE, widen} from '../../sky/cosmology';
import {L_MAX, temperatureSpectrum} from '../../sky/spectrum';
import {EXAMPLE} from '../paper';
import {cell, CELLS, METHODS, nameOf, NETWORKS, planOf, type Network, type Run} from '../plan';
import {outcomeOf, type Results} from '../results';
import {bandPower} from '../spectra';
import {BEST_FOUR, BEST_SIX, DERIVED, knobOf, posteriorOf, type Section} from './section';

type Figure = [name: string, svg: string];

const COLORS = ['#0072b2', '#d55e00', '#009e73', '#cc79a7', '#e69f00', '#56b4e9', '#555555'];
const BOTH = Object.keys(NETWORKS) as Network[];
const TRUTH = {labels: LABELS, truth: EXAMPLE};
const GUIDE = {color: 'black', dashed: true};

const timeLabel = ({preset}: Results) =>
  preset.stepsPerEpoch ? `Steps / ${preset.stepsPerEpoch}` : 'Epoch';
const overEpochs = (y: number[], i: number) => ({
  x: range(1, y.length + 1),
  y,
  color: COLORS[i % COLORS.length],
});

export function spectra({spectra = [], preset}: Results): Section {
  const [cl, ells] = [temperatureSpectrum(PRIOR_CENTRE), range(2, L_MAX, 10)];
  const theory = {
    x: ells,
    y: ells.map((ell) => bandPower(ell, cl[ell])),
    label: 'Theory',
    ...GUIDE,
  };
  const figures = preset.spectra!.sizes.map((size): Figure => {
    const curves = spectra
      .filter((one) => one.size === size)
      .map((one) => ({
        x: one.ell,
        y: one.power,
        error: one.scatter,
        label: `Maps of ${one.field}°`,
      }));
    const title = `Fig. 2: mean spectra ± one map’s scatter, ${size} pixels a side`;
    const labels = {title, xLabel: 'ℓ', yLabel: 'ℓ(ℓ+1)C_{ℓ}/2π, μK²'};
    return [`fig02-${size}`, plot.linePlot([...curves, theory], labels)];
  });
  const caption = `Each curve is the mean of ${preset.spectra!.maps} periodic maps, so it shows no effect of edges or of a projection.`;
  return {title: 'Fig. 2: spectra measured on the maps', caption, figures};
}

export function reliability(results: Results): Section {
  const figures = ['before', 'after'].flatMap((when, k) =>
    BOTH.map((name): Figure => {
      const curves = CELLS.filter(({network}) => network === name).map((run) => ({
        ...outcomeOf(results, run).reliability![k],
        label: METHODS[run.method],
      }));
      const title = `Fig. 4: ${NETWORKS[name]}, ${when} calibration`;
      return [`fig04-${name}-${when}`, plot.reliabilityPlot(curves, {title})];
    }),
  );
  const caption = `These are first seeds, with the paper’s beta calibration. Regions are too narrow under the dashed diagonal, and too wide above it.`;
  return {title: 'Fig. 4: reliability', caption, figures};
}

export function miscalibration(results: Results): Section {
  const {seedsOf, sweeps} = planOf(results.preset);
  const scaleOf = (run: Run) => outcomeOf(results, run).scale;
  const runs = sort([...CELLS.flatMap(seedsOf), ...Object.values(sweeps).flat()], scaleOf);
  const figures = Object.entries({smallest: runs[0], largest: runs.at(-1)!}).map(
    ([end, run]): Figure => {
      const after = {...posteriorOf(results, run), label: 'After calibration'};
      const covariance = after.covariance.map((row) => row.map((value) => value / scaleOf(run)));
      const before = {...after, covariance, label: 'Before calibration', filled: false};
      const title = `Fig. 5: ${nameOf(run)} at ${knobOf(run)}, s = ${scaleOf(run).toFixed(2)}`;
      const options = {title, ...TRUTH, levels: [0.95], panelSize: 120};
      return [`fig05-${end}`, plot.trianglePlot([after, before], options)];
    },
  );
  const caption = 'These are the runs with the smallest and the largest factor s.';
  return {title: 'Fig. 5: what calibration does to the 95% contours', caption, figures};
}

/** Worse than guessing. Moving statistics that lag can give hundreds of nats, or an overflow, saved as null. */
const HIGHEST_NLL = 4;
const capped = (nll: number | null) => Math.min(nll ?? Infinity, HIGHEST_NLL);

export function curves(results: Results): Section {
  const {sweeps, sizes} = planOf(results.preset);
  const sets = [
    sweeps.alexnetDropout,
    sweeps.vggDropout,
    sizes[0],
    sweeps.alexnetFlipout,
    sizes[1],
  ];
  const figures = ['rate', 'rate', 'share of maps', 'penalty', 'share of maps'].map(
    (by, k): Figure => {
      const lines = sets[k].flatMap((run, i) => {
        const {nll, val_nll} = outcomeOf(results, run).history;
        const setting = sizes.includes(sets[k]) ? `${100 * run.share}%` : knobOf(run);
        return [
          {...overEpochs(nll.map(capped), i), label: `${setting}, training`},
          {...overEpochs(val_nll.map(capped), i), dashed: true, label: `${setting}, validation`},
        ];
      });
      const title = `Fig. ${k + 6}: ${nameOf(sets[k][0])}, by ${by}`;
      const labels = {title, xLabel: timeLabel(results), yLabel: 'NLL'};
      return [`fig${`${k + 6}`.padStart(2, '0')}`, plot.linePlot(lines, labels)];
    },
  );
  const caption = `These are the runs of Tables II to IV. An NLL above ${HIGHEST_NLL} is drawn at ${HIGHEST_NLL}. A VGG validates with running averages of its statistics, which lag early in a run.`;
  return {title: 'Figs. 6 to 10: training curves', caption, figures};
}

export function predictions(results: Results): Section {
  const runs = BOTH.flatMap((network) => [cell(network, 'flipout'), cell(network, 'dropout')]);
  const figures = runs.map((run): Figure => {
    const {truth, mean, std} = outcomeOf(results, run).firstMaps!;
    const prediction = {mean: mean.map(physicalValues), std: std.map(widen)};
    const options = {title: `Fig. 11: ${nameOf(run)}`, labels: LABELS};
    const svg = plot.predictionPlot(prediction, truth.map(physicalValues), options);
    return [`fig11-${run.network}-${run.method}`, svg];
  });
  const caption = `These are the first test maps, with calibrated 1σ bars. On so few, the coverage in each panel is rough.`;
  return {title: 'Fig. 11: predictions', caption, figures};
}

export function contours(results: Results): Section {
  const draw = (title: string, runs: Run[], derived?: typeof DERIVED) =>
    plot.trianglePlot(
      runs.map((run) => posteriorOf(results, run)),
      {title, ...TRUTH, derived},
    );
  const figures: Figure[] = [
    ['fig12', draw('Fig. 12: 68% and 95% contours of four networks', BEST_FOUR, DERIVED)],
    ['fig15', draw('Fig. 15: 68% and 95% contours of six networks', BEST_SIX)],
  ];
  const caption = 'These are for the map of Table V. Fig. 12 has the paper’s four best networks.';
  return {title: 'Figs. 12 and 15: 68% and 95% contours', caption, figures};
}

export function histograms(results: Results): Section {
  const lines = BOTH.map((network) => {
    const {centres, density} = outcomeOf(results, cell(network, 'dropout')).draws!.omegaB;
    const x = centres.map((centre) => physicalValues([centre, 0, 0])[0]);
    return {x, y: density.map((value) => value / HALF_WIDTHS[0]), label: NETWORKS[network]};
  });
  const y = extent([0, ...lines.flatMap(({y}) => y)]) as number[];
  const truth = {x: [EXAMPLE[0], EXAMPLE[0]], y, label: 'True', ...GUIDE};
  const labels = {title: 'Fig. 13: draws under Dropout', xLabel: LABELS[0], yLabel: 'Density'};
  const figures: Figure[] = [['fig13', plot.linePlot([...lines, truth], labels)]];
  return {title: labels.title, caption: 'These are binned, for the same map.', figures};
}

export function scales(results: Results): Section {
  const figures = BOTH.flatMap((network) =>
    Object.entries({posterior: 'sigma', prior: 'priorSigma'}).map(([kind, prefix]): Figure => {
      const lines = Object.entries(outcomeOf(results, cell(network, 'flipout')).history)
        .filter(([name]) => name.startsWith(prefix))
        .map(([, sigmas], i) => overEpochs(sigmas.map(Math.log10), i))
        .map((line, i) => ({...line, label: `Layer ${i + 1}`, dashed: i >= COLORS.length}));
      const title = `Fig. 14: the ${kind}’s σ in Flipout on ${NETWORKS[network]}`;
      const labels = {title, xLabel: timeLabel(results), yLabel: 'log_{10} σ'};
      return [`fig14-${network}-${kind}`, plot.linePlot(lines, labels)];
    }),
  );
  const caption = 'Each curve is the mean over one layer. The layers are counted from the input.';
  return {title: 'Fig. 14: σ of the weights over training', caption, figures};
}
