/* job_policy.h: what a job's own expressions, and the site's, want done with it. Nothing here acts.
 *
 * The first that is true decides: holding, releasing, then removing, the job's own expression
 * before the site's each time. One that is undefined or in error decides nothing. */
#pragma once

#include "common/config/settings.h"
#include "common/job.h"

enum {
    JOB_POLICY_MAX_STEPS = 20000 /* for each of a job's own expressions */
};

enum verdict_kind {
    VERDICT_NONE,
    VERDICT_HOLD,
    VERDICT_RELEASE,
    VERDICT_REMOVE,
    VERDICT_RUN_AGAIN,
};

struct verdict {
    enum verdict_kind kind;
    enum hold_code code;
    int32_t subcode;
    char *reason;    /* the caller's to free; NULL without a verdict */
    bool may_change; /* with nothing happening to the job but time passing */
};

/* False if the two below would never give a verdict. */
bool job_policy_applies(const struct job_settings *site, const struct classad *job);

struct verdict job_policy_periodic(const struct job_settings *site, const struct classad *job,
                                   enum job_status status, int64_t now_ms);

/* For a job that has ended by itself, with its ad saying how. Without a verdict, it is complete. */
struct verdict job_policy_on_exit(const struct job_settings *site, const struct classad *job,
                                  int64_t now_ms);

/* The rule's reason for the job, if it gives one; else its name, `finding`, and its condition. */
char *site_rule_reason(const struct site_rule *rule, const struct classad *job, const char *finding,
                       int64_t now_ms);
