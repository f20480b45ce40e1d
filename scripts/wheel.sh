#!/usr/bin/env bash
# Makes a wheel in dist/ that needs no MPI, HDF5 or compiler, for x86-64 processors with AVX2 or AVX-512. It is for the
# Python that $PYTHON names, or else the system's; from 3.12 on it also serves later ones.
#
#   scripts/wheel.sh [--test]      that also installs it in a new environment, and runs the package's tests there
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/lib/packages.sh
source "$root/scripts/lib/packages.sh"
# shellcheck source=scripts/lib/kokkos.sh
source "$root/scripts/lib/kokkos.sh"
# shellcheck source=scripts/lib/python.sh
source "$root/scripts/lib/python.sh"

[[ $(uname -m) == x86_64 ]] || fail "the wheel is for x86-64; on this machine use 'pip install .'"
if manages_packages; then "$root/scripts/setup.sh"; fi
work=$root/build-wheel
rm -rf "$work"
make_environment "$work/tools" "${build_tools[@]}" auditwheel==6.8.2 patchelf wheel
export PATH=$work/tools/bin:$PATH
! command -v ccache >/dev/null || export CMAKE_CXX_COMPILER_LAUNCHER=ccache

# The two differ only in their module, so one unpacked over the other has both.
for arch in x86-64-v3 x86-64-v4; do
  echo "Building for $arch"
  pip wheel "$root" --quiet --no-deps --no-build-isolation --disable-pip-version-check --wheel-dir "$work/$arch" \
    "--config-settings=build-dir=$work/build" "--config-settings=cmake.define.QUINKIT_ARCH=$arch"
  wheel unpack "$work/$arch"/*.whl --dest "$work/both" >/dev/null
done
unpacked=$(echo "$work"/both/quinkit-*)

# The terms of the libraries that are compiled into the modules, or that auditwheel puts beside them.
terms=$(echo "$unpacked"/quinkit-*.dist-info)/licenses
cp "$work"/tools/lib/*/site-packages/nanobind-*.dist-info/licenses/LICENSE "$terms/nanobind"
cp "$root/cmake/gcc-runtime-notice.txt" "$terms"
if manages_packages; then
  for package in libopenblas0-openmp libfmt-dev libhwy-dev libutf8proc-dev libeigen3-dev libfast-float-dev \
    librandom123-dev libxxhash-dev; do
    cp "/usr/share/doc/$package/copyright" "$terms/$package" || echo "warning: the wheel lacks the terms of $package" >&2
  done
  sed -n '/@HEADER/,/@HEADER/p' "$(system_kokkos_folder)/include/Kokkos_Core.hpp" >"$terms/kokkos"
fi
wheel pack "$unpacked" --dest-dir "$work" >/dev/null
# It would judge the whole wheel by the module that needs AVX-512.
auditwheel repair --disable-isa-ext-check --wheel-dir "$work/repaired" "$work"/quinkit-*.whl 2>"$work/repair.log" ||
  fail "auditwheel failed: $(cat "$work/repair.log")"
wheel=$(echo "$work"/repaired/*.whl)
install -D --mode 644 "$wheel" "$root/dist/${wheel##*/}"
echo "Wheel: dist/${wheel##*/}"

[[ ${1:-} == --test ]] || exit 0
make_environment "$work/clean" "$wheel" "${test_tools[@]}"
cd "$root"
# With the distribution's libstdc++ instead of the compiler's.
LD_LIBRARY_PATH=/usr/lib/x86_64-linux-gnu "$work/clean/bin/python" -m pytest tests/python
