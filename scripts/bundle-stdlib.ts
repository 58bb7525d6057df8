import {build} from 'esbuild';
import type {Options} from 'tsup';

/** Lets an app's bundler drop the CommonJS modules that the app does not use. */
const markPure = (code: string) =>
  code
    .replace(/^(var require_\w+ = )(__commonJS\()/gm, '$1/* @__PURE__ */ $2')
    .replace(/^(var import_\w+ = )(__toESM\()/gm, '$1/* @__PURE__ */ $2/* @__PURE__ */ ');

/**
 * Bundles the four functions that come from @stdlib, which would otherwise install over 200 packages.
 * They are built for browsers, since their Node build needs modules that a page lacks.
 */
export const bundleStdlib: NonNullable<Options['esbuildPlugins']>[number] = {
  name: 'bundle-stdlib',
  setup(builder) {
    builder.onLoad({filter: /[\\/]math[\\/]stdlib\.ts$/}, async ({path}) => {
      const {outputFiles} = await build({
        entryPoints: [path],
        bundle: true,
        platform: 'browser',
        format: 'esm',
        legalComments: 'none',
        write: false,
      });
      return {contents: markPure(outputFiles[0].text), loader: 'js'};
    });
  },
};
