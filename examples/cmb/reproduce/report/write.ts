import {join} from 'node:path';
import escapeHtml from 'escape-html';
import {writeFile} from '../../checkpoint';
import type {Results} from '../results';
import {claims, rules} from './claims';
import {departures} from './departures';
import * as figures from './figures';
import type {Section} from './section';
import {controls} from './tables/controls';
import {constraints, moreConstraints} from './tables/intervals';
import {byPenalty, byRate} from './tables/knobs';
import {performance} from './tables/performance';
import {pilots} from './tables/pilots';
import {fromSamples} from './tables/samples';
import {bySize} from './tables/sizes';
import {terms} from './terms';

const TITLE = 'Hortúa et al. (2019), reproduced';

// prettier-ignore
const SECTIONS = [
  terms, departures, claims, rules,
  performance, pilots, controls, byRate, bySize, byPenalty,
  constraints, fromSamples, moreConstraints,
  figures.spectra, figures.reliability, figures.miscalibration, figures.curves,
  figures.predictions, figures.contours, figures.histograms, figures.scales,
];

const STYLE = `body { font: 16px/1.5 system-ui, sans-serif; max-width: 66rem; margin: 2rem auto; padding: 0 1rem; }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { border-bottom: 1px solid #ccc; padding: 0.25rem 0.75rem; text-align: left; }
svg[role] { max-width: 100%; height: auto; margin: 0.5rem; }`;

const paragraphs = (text: Section['text']) => [text].flat().filter(Boolean).map(escapeHtml);

function toHtml({title, text, table, figures = {}}: Section): string {
  const row = (cells: string[], i: number) =>
    `<tr>${cells.map((cell) => `<${i ? 'td' : 'th'}>${escapeHtml(cell)}`).join('')}\n`;
  const grid = table ? `<table>\n${table.map(row).join('')}</table>\n` : '';
  const prose = paragraphs(text).map((paragraph) => `<p>${paragraph}</p>\n`);
  return `<h2>${escapeHtml(title)}</h2>\n${prose.join('')}${grid}${Object.values(figures).join('')}`;
}

function toMarkdown({title, text, table, figures = {}}: Section): string {
  const rows =
    table?.toSpliced(
      1,
      0,
      table[0].map(() => '---'),
    ) ?? [];
  const body = [
    ...rows.map((cells) => `| ${cells.map(escapeHtml).join(' | ')} |`),
    ...Object.keys(figures).map((name) => `![${name}](figures/${name}.svg)`),
  ];
  return `${[`## ${title}`, ...paragraphs(text), body.join('\n')].filter(Boolean).join('\n\n')}\n`;
}

/** The report's files, by their paths. */
export function reportFiles(results: Results): Record<string, string> {
  const sections = SECTIONS.flatMap((section) => section(results) ?? []);
  const drawn = sections.flatMap(({figures = {}}) => Object.entries(figures));
  const head = `<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n<title>${TITLE}</title>\n<style>\n${STYLE}\n</style>`;
  return {
    'report.html': `${head}\n<h1>${TITLE}</h1>\n${sections.map(toHtml).join('')}`,
    'README.md': [
      `# ${TITLE}\n\nWritten by \`npm run cmb -- reproduce\`, from \`results.json\`.\n`,
      ...sections.map(toMarkdown),
    ].join('\n'),
    ...Object.fromEntries(drawn.map(([name, svg]) => [`figures/${name}.svg`, svg])),
  };
}

export function writeReport(results: Results, out: string): void {
  for (const [path, text] of Object.entries(reportFiles(results))) writeFile(join(out, path), text);
}
