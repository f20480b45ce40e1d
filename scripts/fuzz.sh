#!/usr/bin/env bash
# Fuzzes the readers with the build of scripts/sanitize.sh, and keeps what it finds in build-sanitize/fuzz/.
#
#   scripts/fuzz.sh [SECONDS FOR EACH READER [SEED FILE'S NAME...]]
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
seconds=${1:-30}
seeds=("${@:2}")
((${#seeds[@]})) || seeds=("$root"/tests/fuzz/seeds/*)

# A header may well ask for gigabytes, which is refused here as on a small machine.
export ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:max_allocation_size_mb=200 UBSAN_OPTIONS=print_stacktrace=1
export OMP_NUM_THREADS=1 OMPI_MCA_ess_singleton_isolated=1
status=0
for seed in "${seeds[@]##*/}"; do
  folder=$root/build-sanitize/fuzz/$seed
  mkdir -p "$folder/corpus"
  cp "$root/tests/fuzz/seeds/$seed" "$folder/corpus"
  (cd "$folder" && QUINKIT_READER=$seed ../../tests/quinkit_fuzz corpus "-max_total_time=$seconds" -max_len=2048 \
    -timeout=10 -malloc_limit_mb=1000000000 -rss_limit_mb=4000 -close_fd_mask=2 >log 2>&1) || status=1
  echo "$seed: $(grep -m 1 -E '^Done|SUMMARY|runtime error' "$folder/log" || true)"
done
exit "$status"
