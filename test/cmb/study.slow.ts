import fs from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {startBackend} from '../../examples/cmb/backend';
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
    pilot: {epochs: 1, learningRates: [0.001]},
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
  for (const title of ['The choice of learning rates', 'The controls', 'Table VII'])
    expect(files['README.md']).toContain(`## ${title}`);
  expect(files['report.html'].match(/.{0,80}(NaN|undefined|Infinity)/g)).toBeNull();
});

const run = cell('alexnet', 'reparam');
const trying = (learningRates) => ({
  ...preset,
  study: {...preset.study, pilot: {epochs: 1, learningRates}},
});

test('a run waits for its pilots, and then trains at the rate of the best', async () => {
  await startBackend('wasm');
  async function curveAfter(folder, rates, best) {
    const [given, path] = [trying(rates), join(out, folder)];
    await execute([run], given, 0, path);
    expect(savedOutcome(path, run)).toBeUndefined();
    for (const pilot of planOf(given).pilotsOf(run))
      saveOutcome(path, pilot, {calibrated: {nll: pilot.learningRate === best ? -1 : 0}});
    await execute([run], given, 0, path);
    return savedOutcome(path, run).history;
  }
  const alone = await curveAfter('alone', [0.1], 0.1);
  expect(await curveAfter('best', [0.01, 0.1, 1], 0.1)).toEqual(alone);
  expect(await curveAfter('beaten', [0.01, 0.1, 1], 1)).not.toEqual(alone);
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
  const withPilots = (given) => execute([...planOf(given).pilotsOf(run), run], given, 0, path);
  await expect(withPilots(trying([1e30]))).rejects.toThrow(
    `The run ${idOf(run)} failed: all its pilots diverged`,
  );
  const [wild] = planOf(trying([1e30])).pilotsOf(run);
  expect(savedOutcome(path, wild)).toEqual({diverged: true});
  await withPilots(trying([0.001, 1e30]));
  expect(savedOutcome(path, run).scale).toBeGreaterThan(0);
});
