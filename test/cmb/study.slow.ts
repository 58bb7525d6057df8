import fs from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {startBackend} from '../../examples/cmb/cli/backend';
import {execute} from '../../examples/cmb/reproduce/execute';
import {cell, idOf, planOf} from '../../examples/cmb/reproduce/plan';
import {PRESETS, type Preset} from '../../examples/cmb/reproduce/presets';
import {reportFiles} from '../../examples/cmb/reproduce/report/write';
import {savedOutcome, saveOutcome} from '../../examples/cmb/reproduce/results';
import {measureSpectra} from '../../examples/cmb/reproduce/spectra';

const out = fs.mkdtempSync(join(tmpdir(), 'cmb study '));
afterAll(() => fs.rmSync(out, {recursive: true}));

const {sky, study} = PRESETS.pixels;
const ends = Object.entries(study.knobs).map(([name, knobs]) => [name, [knobs[0], knobs.at(-1)]]);
const preset: Preset = {
  ...PRESETS.pixels,
  sky: {...sky, size: 48, field: (sky.field * 48) / sky.size},
  maps: 100,
  held: {validation: 10, test: 10},
  epochs: {table: 1, sweep: 1},
  stepsPerEpoch: 2,
  batchSize: 2,
  samples: 2,
  curveMaps: 2,
  spectra: {maps: 2, sizes: [32]},
  study: {
    ...study,
    seeds: 2,
    pilot: {epochs: 1, learningRates: [0.001], finalists: 1},
    sweepMaps: 10,
    sweepSamples: 2,
    knobs: Object.fromEntries(ends),
  },
};

test('a tiny study runs from training to a whole report', async () => {
  const backend = await startBackend('wasm');
  const planned = planOf(preset).runs;
  await execute(planned, preset, 0, out);
  const runs = Object.fromEntries(planned.map((run) => [idOf(run), savedOutcome(out, run)]));
  const spectra = measureSpectra(preset.spectra, 0);
  const files = reportFiles({version: 1, name: 'pixels', preset, seed: 0, backend, spectra, runs});
  for (const title of ['The choice of learning rates', 'Tables V and VII'])
    expect(files['tables.md']).toContain(`## ${title}`);
  expect(files['report.html'].match(/.{0,80}(NaN|undefined|Infinity)/g)).toBeNull();
});

const run = cell('alexnet', 'reparam');
const trying = (learningRates) => ({
  ...preset,
  study: {
    ...preset.study,
    pilot: {epochs: 2, learningRates, finalists: Math.min(2, learningRates.length)},
  },
});

test('a run waits for its pilots, and then trains at the rate of the best', async () => {
  await startBackend('wasm');
  // In the short round the lower rate wins.
  async function curveAfter(folder, rates, winningPlace) {
    const [given, path] = [trying(rates), join(out, folder)];
    const {pilotsOf, finalistsOf} = planOf(given);
    for (const round of [pilotsOf(run), finalistsOf(run)]) {
      await execute([run], given, 0, path);
      expect(savedOutcome(path, run)).toBeUndefined();
      for (const pilot of round) {
        const nll = pilot.learningRate ?? Math.abs(pilot.place - winningPlace);
        saveOutcome(path, pilot, {calibrated: {nll}});
      }
    }
    await execute([run], given, 0, path);
    return savedOutcome(path, run).history;
  }
  const alone = await curveAfter('alone', [0.1], 1);
  expect(await curveAfter('best', [1, 0.01, 0.1], 2)).toEqual(alone);
  expect(await curveAfter('beaten', [1, 0.01, 0.1], 1)).not.toEqual(alone);
});

test('a run that diverges is named, and the runs after it are done', async () => {
  await startBackend('wasm');
  const [first, second] = planOf(preset).runs.filter((run) => run.length === 'sweep');
  const [wild, path] = [{...first, learningRate: 1e30}, join(out, 'wild')];
  await expect(execute([wild, second], preset, 0, path)).rejects.toThrow(
    `The run ${idOf(wild)} failed: fitDataset: training diverged`,
  );
  expect(savedOutcome(path, wild)).toBeUndefined();
  expect(savedOutcome(path, second).scale).toBeGreaterThan(0);
});

test('a pilot that diverges is recorded, and its cell needs one that does not', async () => {
  await startBackend('wasm');
  const path = join(out, 'wild pilot');
  const withPilots = (given, folder) =>
    execute(
      [...planOf(given).pilotsOf(run), ...planOf(given).finalistsOf(run), run],
      given,
      0,
      folder,
    );
  await expect(withPilots(trying([1e30]), path)).rejects.toThrow(
    `The run ${idOf(run)} failed: its full-length pilots all diverged`,
  );
  const [wild] = planOf(trying([1e30])).pilotsOf(run);
  expect(savedOutcome(path, wild)).toEqual({diverged: true});
  const [given, other] = [trying([1e30, 0.001]), join(out, 'tame pilot')];
  await withPilots(given, other);
  // The winner has the run's rate and length, so it trains alike.
  const [winner] = planOf(given).finalistsOf(run);
  expect(savedOutcome(other, run).history).toEqual(savedOutcome(other, winner).history);
});

test('Table I alone takes eight runs, and gives a report without the other tables', async () => {
  const backend = await startBackend('wasm');
  const alone = {...preset, study: undefined, spectra: undefined, onlyTableI: true};
  const [planned, path] = [planOf(alone).runs, join(out, 'alone')];
  expect(planned).toHaveLength(8);
  await execute(planned, alone, 0, path);
  const runs = Object.fromEntries(planned.map((run) => [idOf(run), savedOutcome(path, run)]));
  const files = reportFiles({version: 1, name: 'table1', preset: alone, seed: 0, backend, runs});
  expect(files['tables.md']).toMatch(/^\| Flipout, VGG \| [\d.]+ \(0.04\) \| \S+ \(−3.20\) \|/m);
  expect(files['tables.md']).toContain('| draws | move |');
  expect(files['report.html']).not.toMatch(/NaN|undefined|Table II/);
});
