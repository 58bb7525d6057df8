#!/usr/bin/env bash
# Installs the built package into a fresh app, and runs the README's example there as an ES module
# and as CommonJS. Run `npm run build` first.
set -euo pipefail
cd "$(dirname "$0")/.."
app=$(mktemp -d)
trap 'rm -rf "$app"' EXIT

npm pack --ignore-scripts --loglevel=error --pack-destination "$app" >/dev/null
awk '/^```js$/ {inside = 1; next} inside && /^```$/ {exit} inside' README.md >"$app/readme.mjs"
cd "$app"
echo '{"private": true}' >package.json
npm install --no-audit --no-fund --loglevel=error ./*.tgz @tensorflow/tfjs @tensorflow/tfjs-backend-wasm

{
  echo '(async () => {'
  sed -E "s/^import (\* as )?(.*) from (.*);$/const \2 = require(\3);/" readme.mjs
  echo '})();'
} >readme.cjs
node readme.mjs | tee esm.txt
node readme.cjs | diff esm.txt -

for entry in sbi inference plot node; do
  node --input-type=module -e "import 'tfjs-bayes/$entry'"
  node --no-experimental-require-module -e "require('tfjs-bayes/$entry')"
done
echo 'The package runs as an ES module and as CommonJS.'
