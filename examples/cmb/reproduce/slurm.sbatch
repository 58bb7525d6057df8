#!/usr/bin/env bash
# From the root of a clone that every node shares, after npm ci:
#
#   sbatch --array=1-42 --mem=8G --time=2-0 examples/cmb/reproduce/slurm.sbatch --preset paper
#
# Each task of the array is one shard. Submit it again to go on after a time limit.
#SBATCH --job-name=cmb-reproduce
#SBATCH --output=reproduce-%A_%a.log
#SBATCH --requeue
set -euo pipefail

: "${SLURM_ARRAY_TASK_ID:?Submit this with sbatch --array=1-N}"
# To redo only some shards, say how many there are: SHARDS=42 sbatch --array=3,7 ...
shards="${SHARDS:-$SLURM_ARRAY_TASK_MAX}"
exec npm run -s cmb -- reproduce --shard "$SLURM_ARRAY_TASK_ID/$shards" "$@"
