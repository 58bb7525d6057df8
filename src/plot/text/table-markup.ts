import {escapeXml} from '../svg/element';
import {runsOf, splitMath, textRuns} from './label';
import {SYMBOLS} from './symbols';

/** How a table is written. Its cells are labels, with their markup. */
export interface Markup {
  /** A value with the distances to the ends of its interval. */
  interval(mean: string, above: string, below: string): string;
  table(rows: string[][]): string;
}

const TAGS = {_: 'sub', '^': 'sup'};

function toMarkdown(label: string): string {
  const runs = runsOf(label.replace(/\s+/g, ' ')).map(({text, script}) => {
    const safe = escapeXml(text).replace(/[\\`*_[\]|~$]/g, '\\$&');
    return script ? `<${TAGS[script]}>${safe}</${TAGS[script]}>` : safe;
  });
  // Before a space, the sign of a limit cannot begin a tag.
  return runs
    .join('')
    .replace(/^&lt; /, '< ')
    .replace(/^&gt; /, '> ');
}

export const markdown: Markup = {
  interval: (mean, above, below) => `${mean} ${above} ${below}`,
  table(rows) {
    const cells = rows.map((row) => row.map(toMarkdown));
    const widths = cells[0].map((_, j) => cells.reduce((w, row) => Math.max(w, row[j].length), 3));
    const [head, ...body] = cells.map((row) => row.map((cell, j) => cell.padEnd(widths[j])));
    const lines = [head, widths.map((width) => '-'.repeat(width)), ...body];
    return lines.map((line) => `| ${line.join(' | ')} |\n`).join('');
  },
};

const ESCAPES = new Map([
  ...[...SYMBOLS].map(([character, command]) => [character, `\\${command} `] as const),
  ...[...'#$%&_{} '].map((mark) => [mark, `\\${mark}`] as const),
  ...Object.entries({'^': '\\hat{}', '−': '-', '-': '\\mbox{-}', '–': '\\mbox{--}'}),
  ...Object.entries({'√': '\\surd ', '°': '{}^{\\circ}', µ: '\\mu '}),
]);

/** Unicode's own scripts, such as ² and ₁, in the markup of labels. */
function markScripts(text: string): string {
  const mark = (script: string) => (digits: string) => `${script}{${digits.normalize('NFKC')}}`;
  return text.replace(/[⁰¹²³⁴-⁻]+/g, mark('^')).replace(/[₀-₋]+/g, mark('_'));
}

/** Text in math mode, with words and accented letters upright. */
function textToLatex(label: string): string {
  const runs = textRuns(markScripts(label)).map(({text, script}) => {
    const safe = text.replace(/(\p{sc=Latin}{2,}|(?![a-zA-Z])\p{sc=Latin})|./gu, (piece, word) =>
      word ? `\\textrm{${word}}` : (ESCAPES.get(piece) ?? piece),
    );
    return script ? `${script}{${safe}}` : safe;
  });
  return runs.join('');
}

/** The label's parts, each as the inside of a LaTeX formula. */
function formulasOf(label: string): string[] {
  return splitMath(label.replace(/\s+/g, ' '))
    .map((part, i) => (i % 2 === 0 ? textToLatex(part) : part))
    .filter(Boolean);
}

const toLatex = (label: string) =>
  formulasOf(label)
    .map((formula) => `$${formula}$`)
    .join('');

/** The inside of one formula, in the part of LaTeX that matplotlib also knows. */
export function toMath(label: string): string {
  return formulasOf(label)
    .join(' ')
    .replace(/\\(textrm|mbox)\b/g, '\\mathrm')
    .trim();
}

export const latex: Markup = {
  interval: (mean, above, below) => `${mean}^{${above}}_{${below}}`,
  table(rows) {
    const [head, ...body] = rows.map((row) => `${row.map(toLatex).join(' & ')} \\\\[3pt]`);
    const begin = `\\begin{tabular}{l${'c'.repeat(rows[0].length - 1)}}`;
    const rule = '\\hline\\noalign{\\smallskip}';
    return [begin, rule, head, rule, ...body, '\\hline', '\\end{tabular}\n'].join('\n');
  },
};
