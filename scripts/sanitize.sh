#!/usr/bin/env bash
# Runs the tests, and then fuzzes each reader, under AddressSanitizer and UndefinedBehaviorSanitizer.
#
#   scripts/sanitize.sh [SECONDS FOR EACH READER]
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/lib/packages.sh
source "$root/scripts/lib/packages.sh"

if manages_packages; then install_packages clang-22 libclang-rt-22-dev libomp-22-dev; fi
export QUINKIT_BUILD=$root/build-sanitize
# MPI never frees much of what it takes.
export ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1
CC=clang-22 CXX=clang++-22 CXXFLAGS=--gcc-install-dir=$(get_gcc_directory) \
  "$root/scripts/test.sh" -DQUINKIT_SANITIZE=ON -DQUINKIT_PYTHON=OFF
"$root/scripts/fuzz.sh" "$@"
