#!/usr/bin/env bash
# Builds and tests Quinkit with the toolchains that .ci/run does not use. Needs Debian on x86-64, and micromamba.
#
#   scripts/toolchains.sh [newest] [arm]      both if none is named
#
#   newest   conda-forge's g++, libraries and MPICH: the whole test suite.
#   arm      cross-compiled for aarch64 with SVE, and without Arrow: the C++ tests, under qemu-user.
#
# What they download and build is kept in ~/.cache/quinkit/toolchains; remove that to get newer versions.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/lib/packages.sh
source "$root/scripts/lib/packages.sh"
# shellcheck source=scripts/lib/kokkos.sh
source "$root/scripts/lib/kokkos.sh"
# shellcheck source=scripts/lib/arrow.sh
source "$root/scripts/lib/arrow.sh"
cache=$(cache_folder)/toolchains

# use_debian FOLDER SUITE: prepares FOLDER for private_apt, with the system's Debian mirror.
use_debian() {
  local mirror
  # shellcheck disable=SC2016 # apt expands it
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  [[ -n $mirror ]] || fail "apt knows no Debian mirror; run apt-get update"
  mkdir -p "$1/sources"
  echo "deb $mirror $2 main" >"$1/sources/debian.list"
}

# use_build NAME: with Kokkos_ROOT set, the other scripts install nothing.
use_build() {
  export Kokkos_ROOT=$cache/$1/kokkos KokkosKernels_ROOT=$cache/$1/kokkos QUINKIT_BUILD=$cache/$1/build
}

check_newest() {
  local env=$cache/newest/env
  provide_conda_environment "$env" \
    gxx cmake ninja pkg-config mpich 'hdf5=*=mpi_mpich*' 'openblas=*=openmp*' fmt libhwy simdjson yaml-cpp cli11 \
    fast_float libutf8proc xxhash catch2 expat zlib zstd libzip libiconv eigen
  # Only Random123's headers, which conda-forge lacks, and Python come from Debian. Arrow is the scripts' own.
  install_packages librandom123-dev python3-pytest python3-numpy python3-scipy python3-h5py python3-yaml python3-jsonschema
  local arrow
  arrow=$(cache_folder)/arrow-$arrow_version
  provide_arrow "$arrow"
  provide_pyarrow
  ln -sfn /usr/include/Random123 "$env/include/Random123"
  ln -sfn /usr/bin/python3 "$env/bin/python3"
  export PATH=$env/bin:$PATH CC=$env/bin/gcc CXX=$env/bin/g++ CMAKE_PREFIX_PATH=$env:$arrow LDFLAGS=-Wl,-rpath,$env/lib
  # The tests start more ranks than there are cores, and a waiting rank of MPICH would keep its core.
  export MPIR_CVAR_CH4_PROGRESS_THROTTLE=1 MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT=10 OMP_WAIT_POLICY=passive
  # Saves each start half a second of searching for network cards and GPUs.
  export UCX_MEM_EVENTS=no UCX_TLS=self,sm HWLOC_COMPONENTS=-opencl,-gl,-cuda,-nvml
  use_build newest
  provide_kokkos "$Kokkos_ROOT" "$env/lib"
  # Without unity builds, which would hide a missing include.
  "$root/scripts/test.sh" -DQUINKIT_WERROR=ON -DCMAKE_UNITY_BUILD=OFF
}

# unpack_arm_libraries FOLDER: as a root file system.
unpack_arm_libraries() {
  local system=$1 apt=$cache/arm/apt file
  local arm=(-o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State::status=/dev/null)
  mkdir -p "$system"
  use_debian "$apt" "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)"
  private_apt "$apt" "${arm[@]}" update
  private_apt "$apt" "${arm[@]}" install --download-only --no-install-recommends "${libraries[@]}"
  for file in "$apt"/cache/archives/*.deb; do dpkg-deb --extract "$file" "$system"; done
  find "$system" -lname '/*' | while read -r file; do ln -sfnr "$system$(readlink "$file")" "$file"; done
  rm -rf "$apt"
  touch "$system/complete"
}

check_arm() {
  local system=$cache/arm/system
  local lib=$system/usr/lib/aarch64-linux-gnu
  local compiler=$cache/arm/gcc/bin/aarch64-conda-linux-gnu
  install_packages qemu-user
  provide_conda_environment "$cache/arm/gcc" gxx_impl_linux-aarch64
  [[ -f $system/complete ]] || unpack_arm_libraries "$system"
  use_build arm
  local folders=$lib:$lib/openblas-openmp:$system/lib/aarch64-linux-gnu
  local cross=(-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 "-DCMAKE_C_COMPILER=$compiler-gcc"
    "-DCMAKE_CXX_COMPILER=$compiler-g++" "-DCMAKE_SYSROOT=$system" "-DCMAKE_EXE_LINKER_FLAGS=-Wl,-rpath-link,$folders"
    -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER "-DCMAKE_CROSSCOMPILING_EMULATOR=qemu-aarch64;-L;$system;-E;LD_LIBRARY_PATH=$folders")
  # Kokkos Kernels would find the host's LAPACK, which Quinkit does not need.
  provide_kokkos "$Kokkos_ROOT" "$lib/openblas-openmp" "${cross[@]}" -DKokkosKernels_ENABLE_TPL_LAPACK=OFF
  # CMake cannot run the compiler wrappers of MPI and HDF5 here, and pkg-config would name the host's libraries.
  PKG_CONFIG_LIBDIR=/dev/null "$root/scripts/build.sh" all "${cross[@]}" -DQUINKIT_TESTS=ON -DQUINKIT_WERROR=ON -DQUINKIT_ARCH=armv8.4-a+sve \
    -DQUINKIT_ARROW=OFF \
    -DMPI_SKIP_COMPILER_WRAPPER=ON "-DMPI_CXX_HEADER_DIR=$lib/openmpi/include" -DMPI_CXX_LIB_NAMES=mpi \
    "-DMPI_mpi_LIBRARY=$lib/openmpi/lib/libmpi.so" -DHDF5_C_COMPILER_EXECUTABLE=OFF \
    "-DHDF5_C_INCLUDE_DIR=$system/usr/include/hdf5/openmpi" "-DHDF5_hdf5_LIBRARY_RELEASE=$lib/hdf5/openmpi/libhdf5.so"
  OPAL_PREFIX=$system/usr OMPI_MCA_ess_singleton_isolated=1 OMPI_MCA_plm=isolated OMPI_MCA_pml=ob1 OMPI_MCA_btl=self \
    qemu-aarch64 -cpu max,sve256=on -L "$system" -E "LD_LIBRARY_PATH=$folders" "$QUINKIT_BUILD/tests/quinkit_tests"
}

(($#)) || set -- newest arm
for name in "$@"; do
  declare -F "check_$name" >/dev/null || fail "'$name' is not a toolchain; expected newest or arm"
done
install_build_packages
for name in "$@"; do
  ("check_$name")
  echo "The toolchain '$name' passed."
done
