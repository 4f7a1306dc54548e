#!/usr/bin/env bash
# Submits one comparison as a job array of shards, and a job that collects them. Prints the two job ids.
set -euo pipefail

if (($# < 4)) || [[ ! $1 =~ ^[1-9][0-9]*$ ]]; then
    echo "usage: $0 SHARDS RESULT compare|build ARGUMENT..." >&2
    echo "  e.g. $0 16 /shared/result compare /shared/npu /shared/gpu --format html" >&2
    exit 2
fi
here=$(dirname "$(realpath "$0")")
shards=$1
result=$(realpath -m "$2")
shift 2

# A name on the PATH is looked up here, because a compute node's may differ.
program=$(command -v "${PRECIGRAPH:-precigraph}") || {
    echo "$0: precigraph is not on the PATH; set PRECIGRAPH to a copy that every node can run" >&2
    exit 2
}
mkdir -p "$result/logs"
logs=${result//%/%%}/logs

array=$(sbatch --parsable --array="0-$((shards - 1))" --output="$logs/shard-%a.log" \
    "$here/shard.sbatch" "$shards" "$program" "$@" --output "$result")
array=${array%%;*}
# After any outcome: if a shard has failed for good, collect is what names it.
collect=$(sbatch --parsable --dependency="afterany:$array" --output="$logs/collect.log" \
    "$here/collect.sbatch" "$program" "$result")
echo "$array ${collect%%;*}"
