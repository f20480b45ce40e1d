#!/usr/bin/env bash
# Installs the library, and builds and tests examples/library against it. Run scripts/test.sh first.
#
#   scripts/test-library.sh [--without-mpi]      that also builds the library anew, without MPI and HDF5
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${QUINKIT_BUILD:-$root/build}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
export PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe

# try_example BUILD NAME [CMAKE_OPTION...]
try_example() {
  local example=$work/$2/example
  cmake --install "$1" --prefix "$work/$2" --component library >/dev/null
  cmake -S "$root/examples/library" -B "$example" --log-level=WARNING "-DCMAKE_PREFIX_PATH=$work/$2" \
    -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "${@:3}"
  if grep -E -e ' -(march|W[a-km-z]|ffp)' "$example/compile_commands.json"; then
    echo "error: Quinkit's own flags reach its users" >&2
    exit 1
  fi
  cmake --build "$example"
  ctest --test-dir "$example" --output-on-failure --no-tests=error
}

try_example "$build" with-mpi
[[ ${1:-} == --without-mpi ]] || exit 0

# Unoptimised, since only the build is in question.
without=(-DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON -DCMAKE_DISABLE_FIND_PACKAGE_HDF5=ON --no-warn-unused-cli)
QUINKIT_BUILD=$work/build "$root/scripts/build.sh" all -DQUINKIT_PROGRAM=OFF -DQUINKIT_MPI=OFF -DCMAKE_BUILD_TYPE=None "${without[@]}"
try_example "$work/build" without-mpi "${without[@]}"
