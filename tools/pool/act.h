/* act.h: what rm, hold and release share. */
#pragma once

#include "common/message.h"
#include "tools/command.h"

#define ACT_OPERANDS "[CLUSTER | CLUSTER.PROC | OWNER]..."

struct act {
    enum job_action action;
    const char *verb;       /* remove */
    const char *participle; /* marked for removal */
    const char *applies_to; /* a constraint: other jobs are passed over, unless named one by one */
};

extern const struct command_option act_options[];

/* Returns the exit status. */
int act_run(const struct act *act, const struct arguments *arguments);
