#!/usr/bin/env bash
# Installs what is missing, builds Quinkit with its Python package, and runs the tests of both.
#
#   scripts/test.sh [CMAKE_OPTION...]
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/lib/packages.sh
source "$root/scripts/lib/packages.sh"
# shellcheck source=scripts/lib/arrow.sh
source "$root/scripts/lib/arrow.sh"
# shellcheck source=scripts/lib/python.sh
source "$root/scripts/lib/python.sh"

python=python3
if manages_packages; then
  install_packages python3-pytest python3-numpy python3-scipy python3-h5py python3-yaml python3-jsonschema zstd
  python=/usr/bin/python3
  provide_pyarrow
fi
"$python" -c 'import pytest, numpy, scipy, h5py, yaml, jsonschema' ||
  fail "the tests need the Python packages pytest, numpy, scipy, h5py, pyyaml and jsonschema"

# Elsewhere pip may have no network, so the package is left out.
package=()
if manages_packages && [[ $* != *QUINKIT_PYTHON=OFF* ]]; then
  provide_development_python
  package=(-DQUINKIT_PYTHON=ON "-DPython_EXECUTABLE=$(development_python)")
fi
"$root/scripts/build.sh" all -DQUINKIT_TESTS=ON "${package[@]}" "$@"
cd "$root"
build=${QUINKIT_BUILD:-$root/build}
ctest --test-dir "$build" --output-on-failure --no-tests=error
QUINKIT=$build/quinkit "$python" -m pytest

((${#package[@]})) || exit 0
rm -rf "$build/site"
cmake --install "$build" --component python --prefix "$build/site" >/dev/null
QUINKIT=$build/quinkit PYTHONPATH=$build/site "$(development_python)" -m pytest tests/python
