/* hold.c: `croft hold`. */
#include "tools/pool/act.h"

static int hold_jobs(const struct arguments *arguments, struct session *session)
{
    struct act act = {
        .action = ACTION_HOLD,
        .verb = "hold",
        .participle = "held",
        .applies_to = "JobStatus == 1 || JobStatus == 2",
        .reason = arguments_value(arguments, "reason"),
    };
    return act_on_operands(&act, arguments_operands(arguments), arguments, session);
}

static int run(const struct arguments *arguments)
{
    return session_run(arguments, hold_jobs);
}

const struct command hold_command = {
    .name = "hold",
    .operands = ACT_OPERANDS,
    .summary = "Keep jobs from running, stopping those that run",
    .example = "croft hold -reason 'wrong input' 12",
    .options =
        (const struct command_option[]){
            CONSTRAINT_OPTION,
            ALL_JOBS_OPTION,
            REASON_OPTION,
            {0},
        },
    .run = run,
};
