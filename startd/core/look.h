/* look.h: evaluating the policy's expressions for one claim at one moment.
 *
 * An expression that reads nothing is answered without ads. For the others the claim keeps a view:
 * its slot's ad and its job's, with the timers, the readings and what the job has used. */
#pragma once

#include "startd/core/claim.h"

struct look {
    const struct startd_settings *settings;
    const struct resource_kinds *kinds;
    const struct machine_readings *readings;
    struct claim *claim;
    int64_t now_ms;
    bool fleeting; /* an answer so far may change with nothing but time */
};

/* A string lasts until the next of these. */
struct classad_value look_at_policy(struct look *look, enum policy_knob knob);
struct classad_value look_at_job(struct look *look, const char *attribute);

/* Whether any of the policy reads what the job uses, as far as the looks so far have shown. */
bool view_reads_usage(const struct view *view);
bool view_reads_disk(const struct view *view);

void view_destroy(struct view *view);
