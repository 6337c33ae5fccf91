/* nvml.h: NVIDIA's GPUs, as its management library tells of them, where that is installed. */
#pragma once

#include "classad/ad.h"

/* An ad for each, with HTCondor's names for its properties; perhaps none. If CUDA_VISIBLE_DEVICES
 * is set, as in another scheduler's allocation, only for those that it lists. */
GPtrArray *nvml_find_gpus(struct classad_context *context);
