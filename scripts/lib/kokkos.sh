# shellcheck shell=bash
# Builds the distribution's Kokkos and Kokkos Kernels, whose binary packages have no OpenMP.
# Source this file after packages.sh; it runs nothing.

# The flags let GCC 16 compile Kokkos 3.4; cmake/Layers.cmake repeats them for the files that include it.
build_and_install() {
  local source=$1 prefix=$2
  shift 2
  cmake -S "$source" -B "$source-build" -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_STANDARD=17 \
    -DCMAKE_POLICY_VERSION_MINIMUM=3.5 -DCMAKE_POSITION_INDEPENDENT_CODE=ON \
    "-DCMAKE_CXX_FLAGS=-include cstdint -Wno-template-body" \
    "-DCMAKE_INSTALL_PREFIX=$prefix" "-DCMAKE_PREFIX_PATH=$prefix" "$@" &&
    cmake --build "$source-build" --target install
}

# provide_kokkos PREFIX OPENBLAS_FOLDER [CMAKE_OPTION...]: does nothing when PREFIX is complete.
provide_kokkos() {
  local prefix=$1 openblas=$2 work
  shift 2
  [[ -f $prefix/complete ]] && return 0
  echo "Building Kokkos and Kokkos Kernels into $prefix"
  mkdir -p "$prefix"
  work=$(mktemp -d)
  download_source_package trilinos "$work"
  # apt has verified the download; unpacking it this way applies the distribution's patches.
  dpkg-source --no-check -x "$work"/trilinos_*.dsc "$work/trilinos" >/dev/null 2>&1 || fail "could not unpack $work/trilinos_*.dsc"
  {
    build_and_install "$work/trilinos/packages/kokkos" "$prefix" -DKokkos_ENABLE_OPENMP=ON -DKokkos_ENABLE_SERIAL=ON "$@" &&
      build_and_install "$work/trilinos/packages/kokkos-kernels" "$prefix" -DKokkosKernels_ADD_DEFAULT_ETI=OFF \
        -DKokkosKernels_ENABLE_TPL_BLAS=ON -DBLAS_LIBRARIES=openblas "-DBLAS_LIBRARY_DIRS=$openblas" \
        "-DF77_BLAS_MANGLE=(name,NAME) name ## _" "$@"
  } >"$prefix/build.log" 2>&1 || fail "Kokkos did not build; see $prefix/build.log"
  rm -rf "$work"
  touch "$prefix/complete"
}

system_kokkos_folder() {
  echo "$(cache_folder)/kokkos-g++$(g++ -dumpversion | cut -d. -f1)"
}

# For the system's compiler and OpenBLAS. cmake/Dependencies.cmake knows the folder too, for pip's sake.
provide_system_kokkos() {
  install_build_packages
  provide_kokkos "$(system_kokkos_folder)" "/usr/lib/$(g++ -print-multiarch)/openblas-openmp"
}
