#!/usr/bin/env bash
# Run a command while a Slurm of two nodes listens on loopback, and stop that Slurm afterwards.
set -euo pipefail
conf=/etc/slurm/slurm.conf
mark='# A Slurm for the tests of fuzzyseg'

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
  for _ in $(seq 20); do [ -z "$(timeout 2 squeue --noheader 2>/dev/null)" ] || sleep 0.5; done
  # A node that is asked politely waits for ever for its last jobs.
  kill -KILL "${daemons[@]}" 2>/dev/null || true
  wait 2>/dev/null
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
SlurmdSpoolDir=$state/%n
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
AccountingStorageType=accounting_storage/none
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
MinJobAge=600
NodeName=node[1-2] NodeHostname=localhost NodeAddr=127.0.0.1 Port=[6818-6819] CPUs=2 RealMemory=8000
PartitionName=main Nodes=node[1-2] LLN=YES Default=YES MaxTime=INFINITE State=UP
CONF

mkdir "$state"/{controller,node1,node2}
mungekey --create --keyfile "$state/munge.key"
munged --foreground --force --key-file "$state/munge.key" --socket "$state/munge.socket" \
  --pid-file "$state/munged.pid" --seed-file "$state/munged.seed" 2>"$state/munged.log" &
daemons+=($!)
for _ in $(seq 50); do [ -S "$state/munge.socket" ] || sleep 0.1; done
slurmctld -D 2>"$state/slurmctld.log" &
daemons+=($!)
for node in node1 node2; do
  slurmd -D -N $node 2>"$state/$node.log" &
  daemons+=($!)
done

for _ in $(seq 30); do
  if [ "$(sinfo --noheader --format %T 2>/dev/null)" = idle ]; then
    "$@"
    exit
  fi
  sleep 0.5
done
tail "$state"/*.log >&2
exit 1
