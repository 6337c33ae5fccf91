/* free_gpus.h: which GPUs are left on a slot where they are not all alike. */
#pragma once

#include "negotiator/core/farm.h"

/* Sets AvailableGPUs in the slot's ad. The startd chooses a claim's GPUs; until it has said which,
 * they are taken to be the first that suit the job. */
void free_gpus_show(const struct farm *farm, const struct slot *slot);
