#!/usr/bin/env bash
# Shares a sweep's cases out among an array of any size. Each job requeues itself until its cases are done.
#
#   sbatch --account=NAME --partition=NAME slurm/sweep.sbatch CONFIG [FLAG OF quinkit run...]
#
# Options given to sbatch override those below. Copy the whole folder to change them, as this runs job.sh beside it.
#SBATCH --job-name=quinkit
#SBATCH --array=0-7
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=4
#SBATCH --output=quinkit-%A-%a.log
#SBATCH --time=1:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
# Slurm runs a copy of this file, and only it knows where the original is.
script=$(scontrol show job "$SLURM_JOB_ID" | sed -n '0,/^ *Command=/s/^ *Command=//p')
# Some versions put the arguments after it.
while [[ ! -f $script && $script == *" "* ]]; do script=${script% *}; done

# A job learns only its own number and the array's ends and size, so it can find its place only among even steps.
count=$SLURM_ARRAY_TASK_COUNT
span=$((SLURM_ARRAY_TASK_MAX - SLURM_ARRAY_TASK_MIN))
offset=$((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN))
step=$((count > 1 ? span / (count - 1) : 1))
if ((step * (count - 1) != span || offset % step != 0)); then
  echo "error: this array's numbers are not evenly spaced, so some cases would never run; give a range, such as --array=1-$count" >&2
  exit 2
fi
exec "$(dirname "$script")/job.sh" "$@" --case $((offset / step)) --stride "$count"
