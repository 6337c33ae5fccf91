/* policy.h: what should become of a running job, by the machine's policy, the negotiator's wishes
 * and the duration that the job declared. docs/machines.md has the rules. */
#pragma once

#include "startd/core/look.h"

struct ruling {
    enum claim_phase phase;
    struct verdict verdict; /* the caller's; only for a job's first signal */
    int64_t vacate_ms;      /* with it, the time until the hard one */
    bool preempted;
    int64_t again_ms; /* the earliest that the next ruling could differ, or NEVER */
};

/* One step, for a claim that is not over. */
struct ruling policy_rule(struct look *look);

/* When a claim that has just started, or changed its phase, needs a ruling. NEVER if the policy is
 * a constant that leaves it alone. */
int64_t policy_first_ruling_ms(const struct startd_settings *settings, const struct claim *claim,
                               int64_t now_ms);

/* When a job that started then has outlasted the duration that it declared, or NEVER. */
int64_t policy_overdue_ms(const struct classad *job, int64_t started_ms);

/* The time from the soft signal to the hard one, for a job that is given no retirement. */
int64_t policy_vacate_ms(struct look *look);
