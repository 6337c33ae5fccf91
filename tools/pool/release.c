/* release.c: `croft release`. */
#include "tools/pool/act.h"

static int release_jobs(const struct arguments *arguments, struct session *session)
{
    struct act act = {
        .action = ACTION_RELEASE,
        .verb = "release",
        .participle = "released",
        .applies_to = "JobStatus == 5",
        .reason = arguments_value(arguments, "reason"),
    };
    return act_on_operands(&act, arguments_operands(arguments), arguments, session);
}

static int run(const struct arguments *arguments)
{
    return session_run(arguments, release_jobs);
}

const struct command release_command = {
    .name = "release",
    .operands = ACT_OPERANDS,
    .summary = "Let held jobs run again",
    .example = "croft release -constraint 'HoldReasonCode == 1'",
    .options =
        (const struct command_option[]){
            CONSTRAINT_OPTION,
            ALL_JOBS_OPTION,
            REASON_OPTION,
            {0},
        },
    .run = run,
};
