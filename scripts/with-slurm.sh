#!/usr/bin/env bash
# Runs a command beside a one-node Slurm of its own, and then stops that. It needs root.
#
#   scripts/with-slurm.sh COMMAND [ARGUMENT...]
#
# Slurm gets its own network and processes, so it meets nothing else on the machine and leaves nothing running.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/lib/packages.sh
source "$root/scripts/lib/packages.sh"

if [[ ${1:-} != --inside ]]; then
  ((EUID == 0)) || fail "this needs root, to make namespaces and to run slurmd"
  install_packages slurmctld slurmd slurm-client munge iproute2 libpmix-dev
  exec unshare --net --uts --pid --kill-child --mount-proc "${BASH_SOURCE[0]}" --inside "$@"
fi
shift

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT # the daemons end with this process, the first of its namespace
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo # with only 127.0.0.1, Slurm cannot look up any name

mungekey --create --keyfile "$folder/munge.key"
munged --foreground --force --key-file "$folder/munge.key" --socket "$folder/munge.socket" --pid-file "$folder/munge.pid" \
  --seed-file "$folder/munge.seed" >"$folder/munged.log" 2>&1 &

export SLURM_CONF=$folder/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$folder/munge.socket,cred_expire=5
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=localhost NodeAddr=127.0.0.1 CPUs=16 Gres=gpu:2
PartitionName=test Nodes=ALL Default=YES State=UP
CONF
# Two stand-ins, so that jobs can ask for GPUs.
printf 'Name=gpu File=%s\n' /dev/zero /dev/full >"$folder/gres.conf"

until [[ -S $folder/munge.socket ]]; do
  ((SECONDS < 30)) || fail "munged did not start: $(cat "$folder/munged.log")"
  sleep 0.1
done
slurmctld -D >"$folder/slurmctld.log" 2>&1 &
slurmd -D -N localhost >"$folder/slurmd.log" 2>&1 &
until [[ $(sinfo --noheader --format %T 2>/dev/null) == idle ]]; do
  ((SECONDS < 60)) || fail "Slurm did not start: $(tail "$folder"/*.log)"
  sleep 0.3
done

# Open MPI leaves out the loopback interface unless it is told to use it.
export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl_tcp_if_include=lo
"$@"
