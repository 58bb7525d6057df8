import {escapeXml} from '../svg/element';
import {runsOf} from '../svg/text';

/** How a table is written. Its cells are labels: text with `_{...}` and `^{...}`. */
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
  return runs.join('');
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

// pdfLaTeX cannot set these from Unicode.
const NAMES =
  'αalpha βbeta γgamma δdelta εepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi πpi ' +
  'ρrho σsigma τtau υupsilon φphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ' +
  'ΣSigma ΥUpsilon ΦPhi ΨPsi ΩOmega ℓell ×times ±pm ⊙odot \\backslash ~sim |vert';
const SYMBOLS = new Map([
  ...NAMES.split(' ').map((entry) => [entry[0], `\\${entry.slice(1)} `] as const),
  ...[...'#$%&_{} '].map((mark) => [mark, `\\${mark}`] as const),
  ['^', '\\hat{}'],
  ['−', '-'],
  ['-', '\\mbox{-}'],
]);

/** Math mode, with words upright. */
function toLatex(label: string): string {
  const runs = runsOf(label.replace(/\s+/g, ' ')).map(({text, script}) => {
    const safe = text.replace(/[\p{sc=Latin}]{2,}|./gu, (piece) =>
      /^\p{L}{2}/u.test(piece) ? `\\textrm{${piece}}` : (SYMBOLS.get(piece) ?? piece),
    );
    return script ? `${script}{${safe}}` : safe;
  });
  return label && `$${runs.join('')}$`;
}

export const latex: Markup = {
  interval: (mean, above, below) => `${mean}^{${above}}_{${below}}`,
  table(rows) {
    const [head, ...body] = rows.map((row) => `${row.map(toLatex).join(' & ')} \\\\[3pt]`);
    const begin = `\\begin{tabular}{l${'c'.repeat(rows[0].length - 1)}}`;
    return [begin, '\\hline', head, '\\hline', ...body, '\\hline', '\\end{tabular}\n'].join('\n');
  },
};
