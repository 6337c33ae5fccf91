/* gpus.h: how a slot's ad describes its GPUs, under HTCondor's names.
 *
 *     AssignedGPUs = "GPU-1a2b,GPU-3c4d"
 *     AvailableGPUs = { GPUs_GPU_1a2b, GPUs_GPU_3c4d }
 *     GPUs_GPU_1a2b = [ Id = "GPU-1a2b"; Capability = 8.0; GlobalMemoryMb = 40960; NumaNode = 0 ]
 */
#pragma once

#include "classad/ad.h"

#define ASSIGNED_GPUS_ATTRIBUTE "AssignedGPUs"
#define AVAILABLE_GPUS_ATTRIBUTE "AvailableGPUs"

/* True of a slot whose GPUs differ, so that it matters which of them are taken. */
#define MIXED_GPUS_ATTRIBUTE "MixedGPUs"

/* The id with `_` for all that cannot be in a name. The caller frees it. */
char *gpu_id_as_name(const char *id);

/* Adds one GPU's ad to the slot's. */
void gpus_describe(struct classad *slot, const char *id, const struct classad *properties);

void gpus_set_available(struct classad *slot, const char *const *ids, size_t count);

/* Whether the job's RequireGPUs, if it has one, holds for that GPU of the slot. */
bool gpu_suits(struct classad *slot, const char *id, const struct classad *job, int64_t now_ms);
