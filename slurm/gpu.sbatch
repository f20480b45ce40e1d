#!/usr/bin/env bash
# Runs a config with a GPU build, a rank for each GPU, and requeues itself until it is done.
#
#   sbatch --account=NAME --partition=NAME slurm/gpu.sbatch CONFIG [FLAG OF quinkit run...]
#
# Options given to sbatch override those below. Copy the whole folder to change them, as this runs job.sh beside it.
#SBATCH --job-name=quinkit
#SBATCH --ntasks=1
#SBATCH --gpus-per-task=1
#SBATCH --cpus-per-task=4
#SBATCH --output=quinkit-%j.log
#SBATCH --time=1:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
# Slurm runs a copy of this file, and only it knows where the original is.
script=$(scontrol show job "$SLURM_JOB_ID" | sed -n '0,/^ *Command=/s/^ *Command=//p')
# Some versions put the arguments after it.
while [[ ! -f $script && $script == *" "* ]]; do script=${script% *}; done
exec "$(dirname "$script")/job.sh" "$@"
