#!/usr/bin/env bash
# Run a command while a one-node Slurm listens on loopback, and stop that Slurm afterwards.
set -euo pipefail
conf=/etc/slurm/slurm.conf
mark='# A one-node Slurm for the tests of fuzzyseg'

if [ "$(id -u)" != 0 ] || ! command -v slurmctld munged >/dev/null; then
  echo "This needs root, and the packages slurm-wlm and munge." >&2
  exit 1
fi
if [ -e $conf ] && [ "$(head -n 1 $conf)" != "$mark" ]; then
  echo "$conf belongs to another Slurm, which is left alone." >&2
  exit 1
fi

state=$(mktemp -d)
chmod 755 "$state"
daemons=()
stop() {
  timeout 10 scancel --user root 2>/dev/null || true
  kill "${daemons[@]}" 2>/dev/null || true
  wait
  rm -rf $conf "$state"
}
trap stop EXIT

# The inner srun does not see SLURM_CONF, so the file has to be in its usual place.
cat >$conf <<CONF
$mark
ClusterName=local
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$state/munge.socket
SlurmUser=root
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
AccountingStorageType=accounting_storage/none
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
MinJobAge=600
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=main Nodes=localhost Default=YES MaxTime=INFINITE State=UP
CONF

mkdir "$state/controller" "$state/node"
mungekey --create --keyfile "$state/munge.key"
munged --foreground --force --key-file "$state/munge.key" --socket "$state/munge.socket" \
  --pid-file "$state/munged.pid" --seed-file "$state/munged.seed" 2>"$state/munged.log" &
daemons+=($!)
for _ in $(seq 50); do [ -S "$state/munge.socket" ] || sleep 0.1; done
slurmctld -D 2>"$state/slurmctld.log" &
daemons+=($!)
slurmd -D -N localhost 2>"$state/slurmd.log" &
daemons+=($!)

for _ in $(seq 30); do
  if [ "$(sinfo --noheader --format %T 2>/dev/null)" = idle ]; then
    "$@"
    exit
  fi
  sleep 0.5
done
tail "$state"/*.log >&2
exit 1
