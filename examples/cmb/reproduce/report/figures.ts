import {range} from 'd3-array';
import * as plot from 'tfjs-bayes/plot';
import {HALF_WIDTHS, LABELS, physicalValues, PRIOR_CENTRE, widen} from '../../sky/cosmology';
import {L_MAX, temperatureSpectrum} from '../../sky/spectrum';
import {EXAMPLE} from '../paper';
import {cell, CELLS, METHODS, nameOf, NETWORKS, planOf, type Network, type Run} from '../plan';
import type {Results} from '../results';
import {bandPower} from '../spectra';
import {BEST_FOUR, DERIVED, LAST_TWO, posteriorOf} from './example';
import {onBestRates, onGaps, onReliability, onScales} from './figure-remarks';
import {fixed, knobOf, seededName, sentences} from './format';
import {outcomeOf, type Section} from './section';
import {coverageError} from './statistics';

const COLORS = ['#0072b2', '#d55e00', '#009e73', '#cc79a7', '#e69f00', '#56b4e9', '#555555'];
const BOTH = Object.keys(NETWORKS) as Network[];

const timeLabel = ({preset}: Results) =>
  preset.stepsPerEpoch ? `Steps / ${preset.stepsPerEpoch}` : 'Epoch';

export function spectra(results: Results): Section {
  const cl = temperatureSpectrum(PRIOR_CENTRE);
  const ells = range(2, L_MAX, 10);
  const theory = {
    x: ells,
    y: ells.map((ell) => bandPower(ell, cl[ell])),
    label: 'Theory',
    color: 'black',
    dashed: true,
  };
  const figures = results.preset.spectra.sizes.map((size) => {
    const curves = results.spectra
      .filter((spectrum) => spectrum.size === size)
      .map(({field, ell, power, scatter}) => ({
        x: ell,
        y: power,
        error: scatter,
        label: `Maps of ${field}°`,
      }));
    const labels = {
      title: `Fig. 2: mean spectra ± one map’s scatter, ${size} pixels a side`,
      xLabel: 'ℓ',
      yLabel: 'ℓ(ℓ+1)C_{ℓ}/2π, μK²',
    };
    return [`fig02-${size}`, plot.linePlot([...curves, theory], labels)];
  });
  return {
    title: 'Fig. 2: spectra measured on the maps',
    text: [
      `Each curve is the mean of ${results.preset.spectra.maps} periodic maps, shaded by one map’s scatter. Periodic maps have no projection or edge effects: a small field only adds scatter, and large pixels end the curve early.`,
      results.preset.sky.cutOuts
        ? 'The networks read cut-outs, whose edges this figure does not test.'
        : '',
    ],
    figures: Object.fromEntries(figures),
  };
}

export function reliability(results: Results): Section {
  const figures = ['before', 'after'].flatMap((when, k) =>
    BOTH.map((name) => {
      const curves = CELLS.filter(({network}) => network === name).map((run) => ({
        ...outcomeOf(results, run).reliability![k],
        label: METHODS[run.method],
      }));
      return [
        `fig04-${name}-${when}`,
        plot.reliabilityPlot(curves, {title: `Fig. 4: ${NETWORKS[name]}, ${when} calibration`}),
      ];
    }),
  );
  return {
    title: 'Fig. 4: reliability',
    text: [
      'These are first seeds on the test maps, with the paper’s beta calibration fitted on the validation maps. Regions are too narrow under the dashed diagonal, and too wide above it.',
      onReliability(results),
    ],
    figures: Object.fromEntries(figures),
  };
}

export function miscalibration(results: Results): Section {
  const {seedsOf, sweeps} = planOf(results.preset);
  const runs = [...CELLS.flatMap(seedsOf), ...Object.values(sweeps).flat()].sort(
    (a, b) => outcomeOf(results, a).scale - outcomeOf(results, b).scale,
  );
  const ends = [runs[0], runs.at(-1)!];
  const sources = ends.map((run) =>
    run.length === 'sweep' ? `a sweep’s run at the setting ${knobOf(run)}` : 'a run of Table I',
  );
  const figures = ends.map((run, k) => {
    const after = {...posteriorOf(results, run), label: 'After calibration'};
    const {scale} = outcomeOf(results, run);
    const covariance = after.covariance.map((row) => row.map((value) => value / scale));
    const posteriors = [after, {...after, covariance, label: 'Before calibration', filled: false}];
    const options = {
      title: `Fig. 5: ${seededName(run)}, s = ${scale.toFixed(2)}`,
      labels: LABELS,
      truth: EXAMPLE,
      levels: [0.95],
      panelSize: 120,
    };
    return [`fig05-${['smallest', 'largest'][k]}`, plot.trianglePlot(posteriors, options)];
  });
  return {
    title: 'Fig. 5: what calibration does to the 95% contours',
    text: `These networks have the smallest and the largest factor s. The first is ${sources[0]}, and the second is ${sources[1]}.`,
    figures: Object.fromEntries(figures),
  };
}

/** Worse than guessing. Moving statistics that lag can give hundreds of nats, or an overflow, saved as null. */
const HIGHEST_NLL = 4;
const capped = (nll: number | null) => Math.min(nll ?? Infinity, HIGHEST_NLL);

export function curves(results: Results): Section {
  const {sweeps, sizes} = planOf(results.preset);
  const share = (run: Run) => `${100 * run.share}%`;
  const draw = (number: number, runs: Run[], by: string, label: (run: Run) => string) => {
    const lines = runs.flatMap((run, i) => {
      const {nll, val_nll} = outcomeOf(results, run).history;
      const shared = {x: nll.map((_, epoch) => epoch + 1), color: COLORS[i % COLORS.length]};
      return [
        {...shared, y: nll.map(capped), label: `${label(run)}, training`},
        {...shared, y: val_nll.map(capped), dashed: true, label: `${label(run)}, validation`},
      ];
    });
    const title = `Fig. ${number}: ${nameOf(runs[0])}, by ${by}`;
    return [
      `fig${String(number).padStart(2, '0')}`,
      plot.linePlot(lines, {title, xLabel: timeLabel(results), yLabel: 'NLL'}),
    ];
  };
  return {
    title: 'Figs. 6 to 10: training curves',
    text: [
      sentences([
        `These are the runs of Tables II to IV. Solid lines are the training maps, and dashed ones the validation maps. An NLL above ${HIGHEST_NLL} is drawn at ${HIGHEST_NLL}.`,
        results.preset.sky.cutOuts &&
          'Until its statistics freeze, a VGG trains with each batch’s statistics and validates with their running averages, so its early curves are far apart.',
      ]),
      onBestRates(results),
      onGaps(results),
    ],
    figures: Object.fromEntries([
      draw(6, sweeps.alexnetDropout, 'rate', knobOf),
      draw(7, sweeps.vggDropout, 'rate', knobOf),
      draw(8, sizes[0], 'share of maps', share),
      draw(9, sweeps.alexnetFlipout, 'penalty', knobOf),
      draw(10, sizes[1], 'share of maps', share),
    ]),
  };
}

export function predictions(results: Results): Section {
  const runs = BOTH.flatMap((network) => [cell(network, 'flipout'), cell(network, 'dropout')]);
  const figures = runs.map((run) => {
    const {truth, mean, std} = outcomeOf(results, run).firstMaps!;
    const prediction = {mean: mean.map(physicalValues), std: std.map(widen)};
    const figure = plot.predictionPlot(prediction, truth.map(physicalValues), {
      title: `Fig. 11: ${nameOf(run)}`,
      labels: LABELS,
    });
    return [`fig11-${run.network}-${run.method}`, figure];
  });
  const shown = outcomeOf(results, runs[0]).firstMaps!.truth.length;
  return {
    title: 'Fig. 11: predictions',
    text: `The first ${shown} test maps, with calibrated 1σ bars. On so few, the coverage printed in each panel has a sampling error of ${fixed(100 * coverageError([shown]), 0)} points.`,
    figures: Object.fromEntries(figures),
  };
}

export function contours(results: Results): Section {
  const draw = (title: string, runs: Run[], derived: typeof DERIVED) =>
    plot.trianglePlot(
      runs.map((run) => posteriorOf(results, run)),
      {title, labels: LABELS, truth: EXAMPLE, derived},
    );
  return {
    title: 'Figs. 12 and 15: 68% and 95% contours',
    text: 'These are our networks on the map of Tables V and VII. Fig. 12 has the four kinds that did best in the paper.',
    figures: {
      fig12: draw('Fig. 12: 68% and 95% contours of four networks', BEST_FOUR, DERIVED),
      fig15: draw('Fig. 15: 68% and 95% contours of six networks', [...BEST_FOUR, ...LAST_TWO], []),
    },
  };
}

export function histograms(results: Results): Section {
  const lines = BOTH.map((network) => {
    const {centres, density} = outcomeOf(results, cell(network, 'dropout')).draws!.omegaB;
    const x = centres.map((centre) => physicalValues([centre, 0, 0])[0]);
    return {x, y: density.map((value) => value / HALF_WIDTHS[0]), label: NETWORKS[network]};
  });
  const truth = {
    x: [EXAMPLE[0], EXAMPLE[0]],
    y: [0, Math.max(...lines.flatMap(({y}) => y))],
    label: 'True',
    color: 'black',
    dashed: true,
  };
  return {
    title: 'Fig. 13: draws of ω_b under Dropout',
    text: 'Binned, for the same map.',
    figures: {
      fig13: plot.linePlot([...lines, truth], {
        title: 'Fig. 13: draws under Dropout',
        xLabel: LABELS[0],
        yLabel: 'Density',
      }),
    },
  };
}

export function scales(results: Results): Section {
  const figures = BOTH.flatMap((network) =>
    Object.entries({posterior: 'sigma', prior: 'priorSigma'}).map(([kind, prefix]) => {
      const layers = Object.entries(outcomeOf(results, cell(network, 'flipout')).history).filter(
        ([name]) => name.startsWith(prefix),
      );
      const lines = layers.map(([, sigmas], i) => ({
        x: sigmas.map((_, epoch) => epoch + 1),
        y: sigmas.map(Math.log10),
        label: `Layer ${i + 1}`,
        color: COLORS[i % COLORS.length],
        dashed: i >= COLORS.length,
      }));
      const labels = {
        title: `Fig. 14: the ${kind}’s σ in Flipout on ${NETWORKS[network]}`,
        xLabel: timeLabel(results),
        yLabel: 'log_{10} σ',
      };
      return [`fig14-${network}-${kind}`, plot.linePlot(lines, labels)];
    }),
  );
  return {
    title: 'Fig. 14: σ of the weights over training',
    text: [
      'The mean in each layer of the Flipout networks of Table I, counted from the input.',
      onScales(results),
    ],
    figures: Object.fromEntries(figures),
  };
}
