#!/bin/sh
# A Slurm cluster of one host, on loopback, with all its files in one folder. For tests.
# It needs root, and Debian's slurmctld, slurmd, slurm-client and munge.
#
#   eval "$(scripts/slurm.sh start FOLDER)"    # prints the SLURM_CONF to use
#   scripts/slurm.sh stop FOLDER
set -eu
[ $# = 2 ] || { echo "usage: $0 start|stop FOLDER" >&2; exit 2; }
mkdir -p "$2"
folder="$(cd "$2" && pwd)"
export SLURM_CONF="$folder/slurm.conf"

free_port() {
    python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

start() {
    mkdir -p "$folder/state" "$folder/spool"
    (umask 077 && head -c 128 /dev/urandom > "$folder/munge.key")
    munged --force --key-file="$folder/munge.key" --socket="$folder/munge.socket" \
        --pid-file="$folder/munged.pid" --log-file="$folder/munged.log" --seed-file="$folder/munge.seed"
    cat > "$SLURM_CONF" <<END
ClusterName=bench
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$(free_port)
SlurmdPort=$(free_port)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$folder/munge.socket
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
KillWait=1
ReturnToService=2
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8 RealMemory=64000
PartitionName=main Nodes=localhost Default=YES State=UP PriorityTier=1
PartitionName=urgent Nodes=localhost State=UP PriorityTier=2
END
    slurmctld -c
    slurmd -c -N localhost
    for _ in $(seq 60); do
        if [ "$(sinfo --noheader --format=%t 2> /dev/null)" = idle ]; then
            echo "export SLURM_CONF='$SLURM_CONF'"
            return
        fi
        sleep 0.5
    done
    echo "Slurm did not start. See the logs in $folder." >&2
    stop
    exit 1
}

stop() {
    timeout 10 scancel --me 2> /dev/null || true
    for _ in $(seq 20); do
        [ -n "$(timeout 5 squeue --noheader 2> /dev/null)" ] || break
        sleep 0.5
    done
    for daemon in slurmd slurmctld munged; do
        if [ -s "$folder/$daemon.pid" ]; then
            kill "$(cat "$folder/$daemon.pid")" 2> /dev/null || true
            rm -f "$folder/$daemon.pid"
        fi
    done
}

case "$1" in
    start | stop) "$1" ;;
    *) echo "usage: $0 start|stop FOLDER" >&2; exit 2 ;;
esac
