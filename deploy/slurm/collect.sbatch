#!/usr/bin/env bash
# collect.sbatch PROGRAM RESULT: gives the verdict. The job fails if that is an error.
#SBATCH --job-name=precigraph-collect
#SBATCH --cpus-per-task=2
#SBATCH --mem=4G
#SBATCH --time=1:00:00
exec "$1" collect "$2" --threads "${SLURM_CPUS_PER_TASK:-1}"
