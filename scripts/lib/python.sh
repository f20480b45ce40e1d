# shellcheck shell=bash
# Python environments for building and testing the package. Source this file after packages.sh; it runs nothing.

build_tools=(nanobind==3.1.0 scikit-build-core==1.2.1)
test_tools=(pytest pandas pyarrow==25.0.1)

# make_environment FOLDER REQUIREMENT...: with the Python that $PYTHON names, or else the system's.
make_environment() {
  local python=${PYTHON:-python3}
  if [[ -z ${PYTHON:-} ]] && manages_packages; then
    install_packages python3-dev python3-venv
    python=/usr/bin/python3
  fi
  [[ -x $1/bin/pip ]] || "$python" -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}" || fail "could not install ${*:2}"
}

development_python() {
  echo "$(cache_folder)/python/bin/python"
}

# It has all that builds the package and tests it, but not the package.
provide_development_python() {
  make_environment "$(cache_folder)/python" "${build_tools[@]}" "${test_tools[@]}" scikit-learn==1.9.1 h5py tqdm mpi4py
}
