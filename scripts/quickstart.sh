#!/usr/bin/env bash
# Installs what is missing, builds Quinkit and runs the tour of all five tasks on two ranks.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

"$root/scripts/build.sh"
# Open MPI's ways of saying yes to root, and to two ranks on one core; other MPIs ignore them.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
mpirun -np 2 "$root/build/quinkit" run "$root/config/tour.yaml" --output "$root/out/tour.h5"
