/* rm.c: `croft rm`. */
#include "tools/pool/act.h"

static int run(const struct arguments *arguments)
{
    static const struct act act = {
        .action = ACTION_REMOVE,
        .verb = "remove",
        .participle = "marked for removal",
        .applies_to = "JobStatus != 3",
    };
    return act_run(&act, arguments);
}

const struct command rm_command = {
    .name = "rm",
    .operands = ACT_OPERANDS,
    .summary = "Remove jobs from the queue, stopping those that run",
    .example = "croft rm 12 13.0",
    .options = act_options,
    .run = run,
};
