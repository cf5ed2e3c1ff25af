#!/usr/bin/env bash
#SBATCH --job-name=imdb-jax-grid
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gres=gpu:4
#SBATCH --cpus-per-task=4
#SBATCH --time=01:00:00
#SBATCH --requeue
#
# One process per GPU, joined by jax.distributed:   sbatch experiments/sweep.slurm
# Independent CPU jobs that share the workdir:
#   sbatch --array=0-7 --nodes=1 --ntasks-per-node=1 --gres=none experiments/sweep.slurm
#
# Run `imdb-jax prepare` first if the nodes have no network. Submit again to do what is missing.
set -euo pipefail

if [ -n "${SLURM_ARRAY_TASK_ID:-}" ]; then
  share=(--shard "$((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN))/$SLURM_ARRAY_TASK_COUNT")
else
  share=(--distributed)
fi
srun python -m imdb_jax.main experiment "${EXPERIMENT:-grid}" \
  --workdir "${WORKDIR:-runs/grid}" "$@" "${share[@]}"
