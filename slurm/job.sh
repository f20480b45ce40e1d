#!/usr/bin/env bash
# The body of the job scripts beside it: job.sh CONFIG [FLAG OF quinkit run...]
#
#   QUINKIT           the program; by default the one built or installed with this file, or else the one on PATH
#   QUINKIT_LAUNCHER  srun (the default) or mpirun
#   QUINKIT_RESERVE   seconds before the time limit by which to have stopped; by default 5% of it, from 10 s to 10 minutes
set -euo pipefail
here=$(dirname "${BASH_SOURCE[0]}")

find_program() {
  local path
  for path in "$here/../build/quinkit" "$here/../../../bin/quinkit"; do
    [[ -x $path ]] && echo "$path" && return
  done
  echo quinkit
}

# Prints nothing if the job has no limit.
seconds_left() {
  local left
  left=$(squeue --noheader --jobs "$SLURM_JOB_ID" --states RUNNING --format '%A %L' | awk -v id="$SLURM_JOB_ID" '$1 == id {print $2}')
  [[ $left =~ ^(([0-9]+)-)?(([0-9]+):)?([0-9]+):([0-9]+)$ ]] || return 0
  echo $((((10#${BASH_REMATCH[2]:-0} * 24 + 10#${BASH_REMATCH[4]:-0}) * 60 + 10#${BASH_REMATCH[5]}) * 60 + 10#${BASH_REMATCH[6]}))
}

# Work that this job did before it was requeued is not to be discarded again.
flags=()
while (($#)); do
  case ${SLURM_RESTART_COUNT:-0}:$1 in
    0:*) flags+=("$1") ;;
    *:--redo) shift ;;
    *:--fresh | *:--redo=*) ;;
    *) flags+=("$1") ;;
  esac
  shift
done

# The ranks watch the clock themselves, since not every launcher passes signals on.
left=$(seconds_left)
if [[ -n $left && " ${flags[*]}" != *" --wall-time"* ]]; then
  reserve=${QUINKIT_RESERVE:-$((left < 200 ? 10 : left > 12000 ? 600 : left / 20))}
  flags+=(--wall-time $((left > reserve ? left - reserve : 1)))
fi

if [[ ${QUINKIT_LAUNCHER:-srun} == mpirun ]]; then
  launcher=(mpirun -np "$SLURM_NTASKS" --bind-to none)
else
  # Killing the others when the first rank ends would turn status 75 into 137.
  launcher=(srun --kill-on-bad-exit=0 --wait=30 ${SLURM_CPUS_PER_TASK:+"--cpus-per-task=$SLURM_CPUS_PER_TASK"})
  if [[ -z ${SLURM_MPI_TYPE:-} && $(scontrol show config) =~ MpiDefault\ +=\ (none|\(null\)) && $(srun --mpi=list 2>&1) == *pmix* ]]; then
    launcher+=(--mpi=pmix)
  fi
fi

# In the background, because a shell runs no trap while it waits for a command in the foreground.
"${launcher[@]}" "${QUINKIT:-$(find_program)}" run "${flags[@]}" --expect-progress &
launched=$!
cancelled=false
trap 'kill -USR1 "$launched" || true' USR1
trap 'cancelled=true' TERM
until
  status=0
  wait "$launched" || status=$?
  ! kill -0 "$launched" 2>/dev/null
do :; done

if ((status == 75)) && ! $cancelled; then
  # An array's last job has the array's own number, which would requeue them all.
  job=$SLURM_JOB_ID
  [[ -z ${SLURM_ARRAY_JOB_ID:-} ]] || job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
  echo "Requeueing job $job."
  scontrol requeue "$job"
fi
exit "$status"
