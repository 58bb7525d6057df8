import {join} from 'node:path';
import ts from 'typescript';
import {onWasm} from '../support/backends';
import {blocks, givenTo, repository} from './pages';

onWasm();

/** A block as a module of its own. What it takes for granted is declared around it. */
async function asModule(block) {
  const {shared, own, maker} = await givenTo(block);
  const imports = block.code.match(/^import .*;$/gm) ?? [];
  const imported = imports.flatMap((line) => line.split(' from ')[0].match(/\w+/g));
  const names = (given) => Object.keys(given).filter((name) => !imported.includes(name));
  const fromShared = names(shared).filter((name) => !(name in own));
  return [
    ...imports,
    `import {${fromShared}} from './settings/everywhere';`,
    `declare const {${names(own)}}: Awaited<ReturnType<${maker}>>;`,
    `{\n${block.code.replace(/^import .*;$/gm, '')}}`,
  ].join('\n');
}

test('the TypeScript blocks of the docs compile under strict', async () => {
  const sources = new Map();
  for (const block of blocks.filter(({language}) => language === 'ts')) {
    const name = `${block.page.replaceAll('/', '-')}-block-${block.number}.ts`;
    sources.set(join(__dirname, name), await asModule(block));
  }
  const {config} = ts.readConfigFile(join(repository, 'tsconfig.json'), ts.sys.readFile);
  const {options} = ts.convertCompilerOptionsFromJson(config.compilerOptions, repository);
  const host = ts.createCompilerHost(options);
  host.readFile = (path) => sources.get(path) ?? ts.sys.readFile(path);
  const program = ts.createProgram([...sources.keys()], {...options, baseUrl: repository}, host);
  const errors = [...sources.keys()].flatMap((path) => {
    const file = program.getSourceFile(path);
    return [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)];
  });
  expect(options.strict).toBe(true);
  expect(ts.formatDiagnostics(errors, host)).toBe('');
});
