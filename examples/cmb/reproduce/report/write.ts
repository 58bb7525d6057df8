import {join} from 'node:path';
import escapeHtml from 'escape-html';
import {writeFile} from '../../cli/files';
import type {Results} from '../results';
import * as figures from './figures';
import {details, pilots, tableI} from './scores';
import type {Section} from './section';
import {byPenalty, byRate, bySize, fromSamples, intervals} from './tables';

const TABLE_I_ALONE = [tableI, details, intervals, figures.contours];
// prettier-ignore
const WHOLE = [
  tableI, details, pilots, byRate, bySize, byPenalty, intervals, fromSamples,
  figures.spectra, figures.reliability, figures.miscalibration, figures.curves,
  figures.predictions, figures.contours, figures.histograms, figures.scales,
];

const HEAD = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<title>Hortúa et al. (2019), reproduced</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; max-width: 66rem; margin: 2rem auto; padding: 0 1rem; }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { border-bottom: 1px solid #ccc; padding: 0.25rem 0.75rem; text-align: left; }
svg[role] { max-width: 100%; height: auto; margin: 0.5rem; }
</style>`;

function toHtml({title, caption, table, figures = []}: Section): string {
  const row = (cells: string[], i: number) =>
    `<tr>${cells.map((cell) => `<${i ? 'td' : 'th'}>${escapeHtml(cell)}`).join('')}\n`;
  const body = table
    ? [`<table>\n${table.map(row).join('')}</table>`]
    : figures.map(([, svg]) => svg);
  return [`<h2>${escapeHtml(title)}</h2>`, `<p>${escapeHtml(caption)}</p>`, ...body].join('\n');
}

function toMarkdown({title, caption, table = [], figures = []}: Section): string {
  const body = [
    ...table.map(
      (cells, i) =>
        `| ${cells.map(escapeHtml).join(' | ')} |${i ? '' : `\n|${'---|'.repeat(cells.length)}`}`,
    ),
    ...figures.map(([name]) => `![${name}](figures/${name}.svg)`),
  ];
  return `${`## ${escapeHtml(title)}\n\n${escapeHtml(caption)}\n\n${body.join('\n')}`.trim()}\n`;
}

/** The report's files, by their paths. */
export function reportFiles(results: Results): Record<string, string> {
  const {sky, onlyTableI} = results.preset;
  const about = {
    title: `The preset “${results.name}”: ${sky.cells ? 'power spectra of ' : ''}maps of ${sky.size}² pixels and ${sky.field}°`,
    caption: `This page is generated from results.json, which has the preset’s settings. The paper’s figures are in brackets, and are for networks that read 256² pixels of 20°. Coverage is in percent. docs/reproduction/README.md explains the terms, and how the presets “table1” and “pixels” depart from the paper.`,
  };
  const sections = (onlyTableI ? TABLE_I_ALONE : WHOLE).flatMap((make) => make(results) ?? []);
  const drawn = sections.flatMap(({figures = []}) => figures);
  return {
    'report.html': [HEAD, ...[about, ...sections].map(toHtml)].join('\n'),
    'tables.md': [about, ...sections].map(toMarkdown).join('\n').slice(1),
    ...Object.fromEntries(drawn.map(([name, svg]) => [`figures/${name}.svg`, svg])),
  };
}

export function writeReport(results: Results, out: string): void {
  for (const [path, text] of Object.entries(reportFiles(results))) writeFile(join(out, path), text);
}
