#!/usr/bin/env bash
# Runs a config on CPUs, and requeues itself until it is done.
#
#   sbatch --account=NAME --partition=NAME slurm/cpu.sbatch CONFIG [FLAG OF quinkit run...]
#
# Options given to sbatch override those below. Copy the whole folder to change them, as this runs job.sh beside it.
#SBATCH --job-name=quinkit
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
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
