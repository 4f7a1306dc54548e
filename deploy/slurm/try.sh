#!/usr/bin/env bash
# Runs submit.sh on a throwaway one-node Slurm on 127.0.0.1, with one shard killed as it works, and checks that the
# result is that of one process. Then a shard fails for good, and collect must name it.
#
#   apt-get install slurmctld slurmd slurm-client munge && ./dev build && deploy/slurm/try.sh
set -euo pipefail

root=$(realpath "$(dirname "$0")/../..")
program=$(realpath "${PRECIGRAPH:-$root/build/precigraph}")
port=${PORT:-16817}
node=$(hostname -s)
PATH=$PATH:/usr/sbin

die() {
    echo "try.sh: $*" >&2
    exit 1
}
# The daemons can listen only on every address or on that of the host's name.
[[ $(getent ahostsv4 "$(hostname)") == 127.* ]] ||
    die "$(hostname) is not a loopback address here; add it to the 127.0.0.1 line of /etc/hosts"

work=$(mktemp -d)
daemons=()
finish() {
    local status=$?
    ((status == 0)) || tail -n 15 "$work"/*.log "$work"/*/logs/* >&2 || true
    ((${#daemons[@]} == 0)) || { timeout 10 scancel --me && kill "${daemons[@]}"; } || kill "${daemons[@]}" || true
    wait
    rm -rf "$work"
}
trap finish EXIT

wait_for() {
    local deadline=$((SECONDS + 400))
    until "$@" 2>/dev/null; do
        ((SECONDS < deadline)) || die "gave up waiting for: $*"
        sleep 1
    done
}
node_is_idle() { [[ $(sinfo --noheader --format=%T) == idle ]]; }
queue_is_empty() { [[ -z $(squeue --noheader) ]]; }
field_of() { scontrol show job "$1" | grep -oP "\b$2=\K\S+"; }

start_slurm() {
    export SLURM_CONF=$work/slurm.conf
    cat >"$SLURM_CONF" <<END
ClusterName=try
SlurmctldHost=$node(127.0.0.1)
SlurmctldPort=$port
SlurmdPort=$((port + 1))
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
# cred_expire is also how long a requeued task waits.
AuthInfo=socket=$work/munge.socket,cred_expire=10
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MailProg=/bin/true
SelectType=select/cons_tres
SchedulerParameters=sched_interval=2,batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=$node NodeAddr=127.0.0.1 CPUs=4 RealMemory=8192
PartitionName=all Nodes=ALL Default=YES
END
    mkdir "$work/state" "$work/spool"
    mungekey --create --keyfile="$work/munge.key"
    munged --foreground --force --key-file="$work/munge.key" --socket="$work/munge.socket" \
        --pid-file="$work/munge.pid" --seed-file="$work/munge.seed" &>"$work/munged.log" &
    daemons+=($!)
    wait_for test -S "$work/munge.socket"
    slurmctld -D &>"$work/slurmctld.log" &
    daemons+=($!)
    slurmd -D -N "$node" &>"$work/slurmd.log" &
    daemons+=($!)
    wait_for node_is_idle
}

# Stands in for precigraph. Shard 2 is killed once it has begun to write, on each of its first KILLS attempts.
cat >"$work/unlucky" <<'END'
#!/usr/bin/env bash
[[ ${SLURM_ARRAY_TASK_ID:-} == 2 && ${SLURM_RESTART_COUNT:-0} -lt $KILLS ]] || exec "$PROGRAM" "$@"
"$PROGRAM" "$@" &
while kill -0 $! && [[ $(ls -l /proc/$!/fd) != *.graph* ]]; do :; done 2>/dev/null
kill -KILL $!
wait $!
END
chmod +x "$work/unlucky"

run_job() {
    local ids
    ids=$(PROGRAM=$program PRECIGRAPH=$work/unlucky "$root/deploy/slurm/submit.sh" 4 "$1" compare \
        "$work/dumps/target" "$work/dumps/golden")
    read -r array collect <<<"$ids"
    wait_for queue_is_empty
    tail -n 12 "$1"/logs/{shard-2,collect}.log
}

python3 "$root/bench/generate.py" "$work/dumps" --nodes 5000 --steps 2 --ranks 8
"$program" compare "$work/dumps/target" "$work/dumps/golden" -o "$work/alone" --fail-on never >/dev/null
start_slurm

echo "== Shard 2 dies once"
KILLS=1 run_job "$work/retried"
[[ $(field_of "${array}_2" Restarts) == 1 ]] || die "shard 2 was not retried once"
[[ $(field_of "$collect" ExitCode) == 1:0 ]] || die "collect did not report the fault"
cmp "$work/alone/summary.json" "$work/retried/summary.json" || die "the result is not that of one process"

echo "== Shard 2 dies every time"
KILLS=9 PRECIGRAPH_RETRIES=1 run_job "$work/lost"
[[ $(field_of "$collect" JobState) == FAILED ]] || die "collect passed without shard 2"
grep -q 'shard 2/4' "$work/lost/logs/collect.log" || die "collect did not name shard 2"
echo "== Both hold, on $(sinfo --version)"
