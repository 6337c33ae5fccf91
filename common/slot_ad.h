/* slot_ad.h: what the startd and the negotiator agree that a slot's ad means.
 *
 * A startd advertises each partitionable or static slot as it is when empty. Both daemons know
 * the claims on it, and derive the rest in the same way: what is left, and each claimed slot. */
#pragma once

#include "common/job.h"
#include "common/shape.h"

/* If a slot is to go away, the Unix times by which its jobs should have ended, and will have. */
#define SLOT_DEADLINE_ATTRIBUTE "SlotDeadline"
#define SLOT_GONE_ATTRIBUTE "StartdDeadline"

/* Adds the kinds that MachineResources lists, except Swap, which nobody claims. */
bool slot_ad_learn_kinds(const struct classad *slot, struct resource_kinds *kinds,
                         struct error *err);

/* Cpus, Memory and so on; a kind that the ad lacks is 0. */
struct resources slot_ad_resources(const struct classad *slot, const struct resource_kinds *kinds);

/* Sets those attributes, for the kinds that the ad has or of which there is some. */
void slot_ad_set_resources(struct classad *slot, const struct resource_kinds *kinds,
                           const struct resources *amounts);

bool slot_ad_is_partitionable(const struct classad *slot);

/* Reads an attribute such as the two above. NEVER if there is none. */
int64_t deadline_ms_in(const struct classad *ad, const char *attribute);

/* What a claim takes for a job whose shape fits in `free`: all of a static slot; of a
 * partitionable one the request as its Consumption attributes round it, or what is left if
 * that is less. */
struct resources slot_ad_portion(const struct classad *slot, const struct classad *job,
                                 const struct resource_kinds *kinds, const struct shape *shape,
                                 const struct resources *free, int64_t now_ms);

/* Whether both are partitionable, and round requests by the same expressions, which read nothing
 * of either. */
bool slot_ads_round_alike(const struct classad *a, const struct classad *b,
                          const struct resource_kinds *kinds);

struct slot_claim {
    struct job_id id;
    const struct classad *job;
    const struct resources *portion;
    /* Name; DSlotId if dynamic; AssignedGPUs and the like; and unless the slot has been Claimed and
     * Busy since `since_ms`, its State or Activity, and when it entered that. */
    const struct classad *identity;
    int64_t since_ms;
};

/* The ad of the slot in which a job runs, on `slot` as its base: a dynamic slot if that is
 * partitionable, else the static slot itself, claimed. The caller owns it. */
struct classad *slot_ad_claimed(struct classad *slot, const struct resource_kinds *kinds,
                                const struct slot_claim *claim);
