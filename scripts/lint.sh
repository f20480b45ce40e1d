#!/usr/bin/env bash
# Checks formatting, lints and types. Run scripts/test.sh first: clang-tidy reads its build folder.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/lib/packages.sh
source "$root/scripts/lib/packages.sh"
cd "$root"

install_packages git jq clang-format-22 clang-tidy-22 shellcheck python3-venv
tools=$(cache_folder)/linters
[[ -x $tools/bin/pip ]] || /usr/bin/python3 -m venv "$tools"
"$tools/bin/pip" install --quiet ruff==0.17.9 mypy==2.5.0 numpy==2.4.6

files() {
  git ls-files -z --cached --others --exclude-standard "$@"
}

files '*.cpp' '*.hpp' | xargs -0 clang-format-22 --dry-run --Werror
files '*.sh' '*.sbatch' .ci/run | xargs -0 shellcheck --external-sources
"$tools/bin/ruff" format --check
"$tools/bin/ruff" check
"$tools/bin/mypy"
# One process per translation unit of the build, which excludes the CUDA kernels and nanobind's own sources.
# Versions before 21 also search the system's headers, and take several times as long. omp.h is the compiler's own.
jq --raw-output '.[] | select(.output | contains("nanobind") | not) | .file' build/compile_commands.json |
  xargs -d '
' -n 1 -P "$(nproc)" clang-tidy-22 -p build --quiet --extra-arg=-w --extra-arg=-fno-caret-diagnostics \
    "--extra-arg=--gcc-install-dir=$(get_gcc_directory)" "--extra-arg=-idirafter$(g++ -print-file-name=include)"
echo "The linters found nothing."
