# shellcheck shell=bash
# Takes Apache Arrow's C++ libraries from the project's own wheel, since Debian 12 has no package of them. They need no
# Python. Source this file after packages.sh; it runs nothing.

# Versions 26 and 27 export their own simdjson's symbols, which conflict with the distribution's simdjson.
arrow_version=25.0.1
arrow_hashes=(5389cdf79447ed1515c9e31620e6e1e2302249564d603f2ad727d4f6d313e4c3 # x86_64
  4340f0ba6c1d2e13f21658de1d7c662ca2545018568d0030a1e9afca159d87e3)            # aarch64

# provide_arrow PREFIX: does nothing when PREFIX is complete.
provide_arrow() {
  local prefix=$1 work library
  [[ -f $prefix/complete ]] && return 0
  install_packages python3-pip unzip
  echo "Unpacking Apache Arrow $arrow_version into $prefix"
  work=$(mktemp -d)
  echo "pyarrow==$arrow_version" "${arrow_hashes[@]/#/--hash=sha256:}" >"$work/requirements.txt"
  /usr/bin/python3 -m pip download --quiet --no-deps --only-binary=:all: --python-version 3.12 --implementation cp \
    --platform "manylinux_2_28_$(uname -m)" --dest "$work" --requirement "$work/requirements.txt" ||
    fail "could not download Apache Arrow; to build without Parquet and Arrow, add -DQUINKIT_ARROW=OFF"
  unzip -q "$work"/pyarrow-*.whl -d "$work" 'pyarrow/include/*' 'pyarrow/libarrow.so.*' 'pyarrow/libparquet.so.*' '*/licenses/*'
  rm -rf "$prefix"
  mkdir -p "$prefix/lib"
  mv "$work/pyarrow/include" "$work"/pyarrow-*.dist-info/licenses "$prefix"
  mv "$work"/pyarrow/lib*.so.* "$prefix/lib"
  for library in "$prefix"/lib/*; do ln -sr "$library" "${library%.*}"; done
  rm -rf "$work"
  touch "$prefix/complete"
}

# Puts pyarrow on Python's path, for the tests to write and read their files with.
provide_pyarrow() {
  local folder
  folder=$(cache_folder)/pyarrow-$arrow_version
  install_packages python3-pip
  [[ -d $folder/pyarrow ]] ||
    /usr/bin/python3 -m pip install --quiet --no-deps --only-binary=:all: --root-user-action=ignore --target "$folder" "pyarrow==$arrow_version" ||
    fail "could not download pyarrow, which the tests need"
  export PYTHONPATH=$folder${PYTHONPATH:+:$PYTHONPATH}
}
