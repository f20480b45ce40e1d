#!/usr/bin/env bash
# Builds quinkit in build/, or in $QUINKIT_BUILD. On Debian and Ubuntu it first installs what is missing.
#
#   scripts/build.sh [TARGET [CMAKE_OPTION...]]
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/lib/packages.sh
source "$root/scripts/lib/packages.sh"
# shellcheck source=scripts/lib/kokkos.sh
source "$root/scripts/lib/kokkos.sh"
# shellcheck source=scripts/lib/arrow.sh
source "$root/scripts/lib/arrow.sh"

build=${QUINKIT_BUILD:-$root/build}
target=${1:-quinkit}
options=("${@:2}")
! command -v ccache >/dev/null || options=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache "${options[@]}")

if manages_packages; then
  provide_system_kokkos
  arrow=$(cache_folder)/arrow-$arrow_version
  [[ ${options[*]} == *QUINKIT_@(ARROW|PROGRAM)=OFF* ]] || provide_arrow "$arrow"
  options+=("-DCMAKE_PREFIX_PATH=$(system_kokkos_folder);$arrow")
fi

command -v cmake >/dev/null || fail "cmake 4.4 or later is missing; docs/building.md lists what Quinkit needs"
if [[ ! -f $build/CMakeCache.txt ]] && command -v ninja >/dev/null; then
  options+=(-G Ninja)
fi
cmake -S "$root" -B "$build" --log-level=WARNING "${options[@]}"
cmake --build "$build" --target "$target" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
