#!/bin/bash
#SBATCH --nodes=3 --time=30:00 --exclusive
# A METAQ job script. Copy metaq_task.sh into ~/metaq/todo as often as you like, then: sbatch metaq_job.sh
# shellcheck disable=SC2034 # launch.sh reads these

METAQ=~/metaq
METAQ_JOB_ID=$SLURM_JOB_ID
METAQ_MACHINE=$SLURM_CLUSTER_NAME
METAQ_NODES=$SLURM_NNODES
METAQ_RUN_TIME=30:00

# The one line that differs from METAQ's, where it is: source $METAQ/x/launch.sh
# shellcheck source=/dev/null
source "${CROFT_PREFIX:-/usr}/share/croft/metaq/launch.sh"
