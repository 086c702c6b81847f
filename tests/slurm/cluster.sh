#!/usr/bin/env bash
# One SLURM node on loopback, with a CPU partition and a partition with a declared, fake GPU.
# Usage, as root: cluster.sh start|stop FOLDER. Then put FOLDER/bin first on PATH.
set -euo pipefail
state=$2

if [[ $1 == stop ]]; then
    "$state/bin/scancel" --user root || true
    sleep 1
    xargs kill <"$state/pids" || true
    exit
fi

host=$(hostname -s)
read -r controller node < <(python3 -c '
import socket
sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
print(*(s.getsockname()[1] for s in sockets))')
mkdir -p "$state"/{munge,state,spool,bin}
chmod 755 "$state" "$state/munge"
echo "Name=gpu File=/dev/null" >"$state/gres.conf"
cat >"$state/slurm.conf" <<EOF
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=$controller
SlurmdPort=$node
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$state/munge/sock
StateSaveLocation=$state/state
SlurmdSpoolDir=$state/spool
SlurmctldPidFile=$state/ctld.pid
SlurmdPidFile=$state/d.pid
ProctrackType=proctrack/linuxproc
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherParams=OverMemoryKill
JobAcctGatherFrequency=task=1
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
KillWait=2
GresTypes=gpu
NodeName=$host NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000 Gres=gpu:1
PartitionName=cpu Nodes=$host Default=YES State=UP
PartitionName=gpu Nodes=$host State=UP
EOF

# The executor plugin strips SLURM_CONF before it calls srun, so each command sets it again.
for command in sbatch srun squeue scancel sinfo scontrol sacct sacctmgr sshare; do
    printf '#!/bin/sh\nSLURM_CONF="%s" exec "%s" "$@"\n' "$state/slurm.conf" "$(command -v $command)" >"$state/bin/$command"
    chmod +x "$state/bin/$command"
done

launch() {
    "$@" </dev/null &>"$state/$1.log" &
    echo $! >>"$state/pids"
}
export SLURM_CONF=$state/slurm.conf
(umask 077 && head -c 1024 /dev/urandom >"$state/munge/key")
launch munged --foreground --force --key-file "$state/munge/key" --socket "$state/munge/sock" \
    --pid-file "$state/munge/pid" --seed-file "$state/munge/seed"
launch slurmctld -D
launch slurmd -D
for _ in {1..60}; do
    [[ $(sinfo --noheader --format %t 2>/dev/null) == idle ]] && exit
    sleep 0.5
done
cat "$state"/*.log >&2
exit 1
