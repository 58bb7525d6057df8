#!/usr/bin/env bash
# Adds @tensorflow/tfjs-node to node_modules, after `npm ci`. Nothing else there changes, and nor do
# package.json and the lock file.
#
# It takes the ordinary install where that works. Where the installer cannot download libtensorflow,
# or when LIBTENSORFLOW_PREFIX names one to use, it builds the binding from source, by default
# against conda-forge's libtensorflow. That needs Linux x86-64, micromamba and a C++ compiler.
set -euo pipefail
cd "$(dirname "$0")/.."
target=$PWD/node_modules/@tensorflow/tfjs-node

works() {
  TF_CPP_MIN_LOG_LEVEL=2 node -e "process.exit(require(process.argv[1]).getBackend() === 'tensorflow' ? 0 : 1)" "$1"
}

build_from_source() {
  local prefix=${LIBTENSORFLOW_PREFIX:-$HOME/.cache/libtensorflow-2.15}
  # Later builds of it want a newer libstdc++ than Debian 12's, which Node has loaded by then.
  [ -e "$prefix/lib/libtensorflow.so" ] ||
    micromamba create -y -q -p "$prefix" -c conda-forge 'libtensorflow=2.15.0=cpu*' 'libstdcxx-ng=12'
  rm -rf deps
  mkdir deps
  ln -s "$prefix/lib" "$prefix/include" deps/
  npx --no node-pre-gyp rebuild --build-from-source --loglevel=error >/dev/null
}

if works "$target" 2>/dev/null; then
  echo 'tfjs-node is already installed.'
  exit
fi

# npm will not add an optional peer with --no-save, so it is installed aside and moved in. With the
# shallow layout, all that it depends on lies inside its own folder and moves with it.
version=$(node -p "require('@tensorflow/tfjs/package.json').version")
side=$(mktemp -d)
trap 'rm -rf "$side"' EXIT
echo '{}' >"$side/package.json"
npm install --prefix "$side" --install-strategy=shallow --ignore-scripts --no-audit --no-fund \
  --loglevel=error "@tensorflow/tfjs-node@$version"
package=$side/node_modules/@tensorflow/tfjs-node

if [ -n "${LIBTENSORFLOW_PREFIX:-}" ]; then
  (cd "$package" && build_from_source)
elif ! (cd "$package" && npm run install && works "$package") >/dev/null 2>&1; then
  echo 'The ordinary install failed. Building tfjs-node from source.'
  (cd "$package" && build_from_source)
fi

# Without its own copy of tf.js it finds the project's.
rm -rf "$package/node_modules/@tensorflow" "$target"
mv "$package" "$target"
works "$target"
echo "Installed tfjs-node $version."
