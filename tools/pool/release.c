/* release.c: `croft release`. */
#include "tools/pool/act.h"

static int run(const struct arguments *arguments)
{
    static const struct act act = {
        .action = ACTION_RELEASE,
        .verb = "release",
        .participle = "released",
        .applies_to = "JobStatus == 5",
    };
    return act_run(&act, arguments);
}

const struct command release_command = {
    .name = "release",
    .operands = ACT_OPERANDS,
    .summary = "Let held jobs run again",
    .example = "croft release -constraint 'HoldReasonCode == 1'",
    .options = act_options,
    .run = run,
};
