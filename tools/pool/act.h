/* act.h: what the commands that change jobs share. */
#pragma once

#include "tools/pool/session.h"

#define ACT_OPERANDS "[CLUSTER | CLUSTER.PROC | OWNER]..."
#define NOT_BEING_REMOVED "JobStatus != 3"

#define ALL_JOBS_OPTION                                                                            \
    {                                                                                              \
        .name = "all", .alias = "a", .help = "Every job that is yours to change"                   \
    }
#define REASON_OPTION                                                                              \
    {                                                                                              \
        .name = "reason", .value = "TEXT", .help = "Recorded in the jobs' ads and logs"            \
    }

struct act {
    enum job_action action;
    const char *verb;       /* remove */
    const char *participle; /* marked for removal */
    const char *applies_to; /* a constraint: other jobs are passed over, unless named one by one */

    /* As in struct act_message. */
    const char *reason;
    const struct classad *changes;
    int32_t priority_step;
};

/* Acts on the ids and owners in `jobs`, narrowed by --constraint. Each returns the exit status. */
int act_on(const struct act *act, const GPtrArray *jobs, const struct arguments *arguments,
           struct session *session);

/* The same, but if nothing selects jobs the command's --all must say that all are meant. */
int act_on_operands(const struct act *act, const GPtrArray *jobs, const struct arguments *arguments,
                    struct session *session);
