# shellcheck shell=bash
# Installs Debian and Ubuntu packages. Source this file; it runs nothing.

# Kokkos_ROOT says that the libraries come from modules or Spack, so nothing is installed.
manages_packages() {
  [[ -z ${Kokkos_ROOT:-} ]] && command -v apt-get >/dev/null && command -v dpkg-query >/dev/null
}

cache_folder() {
  echo "${QUINKIT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/quinkit}"
}

fail() {
  echo "error: $*" >&2
  exit 1
}

# install_packages NAME...: needs root or sudo only when one of them is missing.
install_packages() {
  local name missing=() as_root=()
  for name in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$name" 2>/dev/null) == installed* ]] || missing+=("$name")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "these packages are missing, and installing them needs root or sudo: ${missing[*]}"
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}"
  # An unreachable third-party repository fails the update, but need not stop the install.
  "${as_root[@]}" apt-get update -qq || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
    -o DPkg::Lock::Timeout=600 "${missing[@]}" >/dev/null || fail "could not install: ${missing[*]}"
}

# What Quinkit links, and Catch2.
libraries=(libopenmpi-dev libhdf5-openmpi-dev libopenblas-openmp-dev libyaml-cpp-dev libcli11-dev libfmt-dev
  libfast-float-dev libhwy-dev librandom123-dev libexpat1-dev libsimdjson-dev libutf8proc-dev libxxhash-dev zlib1g-dev
  libzstd-dev libzip-dev libmumps-dev libeigen3-dev catch2)

# require_version NAME INSTALLED_VERSION MIN_VERSION
require_version() {
  printf '%s\n' "$3" "$2" | sort --version-sort --check=quiet ||
    fail "$1 on PATH has version '$2'; expected $3 or later. docs/building.md says how to install it"
}

# Debian 12's own GCC and CMake are too old, so those on PATH are used.
install_build_packages() {
  require_version g++ "$(g++ -dumpfullversion 2>/dev/null)" 16
  require_version cmake "$(cmake --version 2>/dev/null | sed -n 's/^cmake version //p')" 4.4
  install_packages ninja-build pkg-config dpkg-dev openmpi-bin "${libraries[@]}"
}

# Clang takes its libstdc++ from here; by itself it would find the distribution's, which lacks most of C++23.
get_gcc_directory() {
  dirname "$(realpath "$(g++ -print-libgcc-file-name)")"
}

# provide_conda_environment PREFIX PACKAGE...: installs from conda-forge, unless PREFIX is complete.
provide_conda_environment() {
  [[ -f $1/complete ]] && return 0
  command -v micromamba >/dev/null || fail "micromamba is not on PATH; it is needed to install ${*:2}"
  micromamba create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}"
  touch "$1/complete"
}

# private_apt FOLDER ARGUMENT...: apt-get with the sources in FOLDER/sources, which leaves the system's settings alone.
private_apt() {
  local apt=$1
  shift
  mkdir -p "$apt/lists/partial" "$apt/cache/archives/partial"
  apt-get -qq -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$apt/sources" \
    -o "Dir::State::Lists=$apt/lists" -o "Dir::Cache=$apt/cache" -o "APT::Sandbox::User=$(id -un)" "$@"
}

# download_source_package NAME FOLDER: from the system's mirrors, through a private copy of its apt settings.
download_source_package() {
  local name=$1 folder=$2 file
  local apt=$folder/apt
  mkdir -p "$apt/sources"
  for file in /etc/apt/sources.list /etc/apt/sources.list.d/*.{list,sources}; do
    [[ -f $file ]] || continue
    sed -E -e '/^\s*deb-src\s/d' -e 's/^\s*deb\s/deb-src /' -e 's/^Types:.*/Types: deb-src/' "$file" >"$apt/sources/${file##*/}"
  done
  private_apt "$apt" update 2>"$apt/update.log" || true
  (cd "$folder" && private_apt "$apt" source --download-only "$name" >/dev/null) ||
    fail "could not download the source package $name: $(cat "$apt/update.log")"
}
