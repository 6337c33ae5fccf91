/* hold.c: `croft hold`. */
#include "tools/pool/act.h"

static int run(const struct arguments *arguments)
{
    static const struct act act = {
        .action = ACTION_HOLD,
        .verb = "hold",
        .participle = "held",
        .applies_to = "JobStatus == 1 || JobStatus == 2",
    };
    return act_run(&act, arguments);
}

const struct command hold_command = {
    .name = "hold",
    .operands = ACT_OPERANDS,
    .summary = "Keep jobs from running, stopping those that run",
    .example = "croft hold -reason 'wrong input' 12",
    .options = act_options,
    .run = run,
};
