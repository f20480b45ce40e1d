#!/usr/bin/env bash
# Compiles the hand-written CUDA kernels for Hopper, with warnings as errors, and discards the objects.
# It needs nvcc and what scripts/build.sh installs, but neither a GPU nor a Kokkos that is built for one.
# NVCC_CCBIN names the host compiler. By default, micromamba installs conda-forge's GCC 13, since nvcc rejects GCC 16.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/lib/packages.sh
source "$root/scripts/lib/packages.sh"
command -v nvcc >/dev/null || fail "nvcc is not on PATH"

compiler=(nvcc)
! command -v ccache >/dev/null || compiler=(ccache nvcc)
if [[ -z ${NVCC_CCBIN:-} ]]; then
  environment=$(cache_folder)/gcc-13
  provide_conda_environment "$environment" gxx=13
  # The libraries' headers are the distribution's, and so must the C library's be.
  compiler+=(-ccbin "$environment/bin/$(uname -m)-conda-linux-gnu-g++"
    -Xcompiler "--sysroot=/,-idirafter/usr/include/$(g++ -print-multiarch)")
fi

objects=$(mktemp -d)
trap 'rm -rf "$objects"' EXIT
cd "$root"
mkdir "$objects/quinkit"
echo '#define QUINKIT_MPI 0' >"$objects/quinkit/build.hpp"
for file in src/solvers/*/cuda/*.cpp; do printf '%s\0-o\0%s\0' "$file" "$objects/${file//\//_}.o"; done |
  xargs -0 -n 3 -P "$(nproc)" "${compiler[@]}" -x cu -std=c++20 -arch=sm_90a -Isrc -Iinclude -I"$objects" \
    --fmad=false --expt-relaxed-constexpr -DFMT_USE_CONSTEXPR=1 -Werror all-warnings -c
echo "The CUDA kernels compile."
