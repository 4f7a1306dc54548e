#!/usr/bin/env bash
# shard.sbatch SHARDS PROGRAM ARGUMENT...: one task of the array that submit.sh makes.
#SBATCH --job-name=precigraph-shard
#SBATCH --cpus-per-task=2
#SBATCH --mem=2G
#SBATCH --time=1:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -u

shards=$1
shift
"$@" --shard "$SLURM_ARRAY_TASK_ID/$shards" --threads "${SLURM_CPUS_PER_TASK:-1}"
status=$?

# Slurm requeues a task whose node fails. A process that a signal killed is put back here; bad input (status 2)
# would only fail again.
if ((status > 128 && ${SLURM_RESTART_COUNT:-0} < ${PRECIGRAPH_RETRIES:-2})); then
    echo "shard $SLURM_ARRAY_TASK_ID/$shards died with status $status; requeueing it"
    scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
fi
exit "$status"
