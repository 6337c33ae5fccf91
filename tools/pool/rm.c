/* rm.c: `croft rm`. */
#include "tools/pool/act.h"

static int remove_jobs(const struct arguments *arguments, struct session *session)
{
    struct act act = {
        .action = ACTION_REMOVE,
        .verb = "remove",
        .participle = "marked for removal",
        .applies_to = NOT_BEING_REMOVED,
        .reason = arguments_value(arguments, "reason"),
    };
    if (arguments_has(arguments, "forcex"))
        act = (struct act){ACTION_ABANDON, "force out", "forced out of the queue",
                           .applies_to = "JobStatus == 3"};
    return act_on_operands(&act, arguments_operands(arguments), arguments, session);
}

static int run(const struct arguments *arguments)
{
    return session_run(arguments, remove_jobs);
}

const struct command rm_command = {
    .name = "rm",
    .operands = ACT_OPERANDS,
    .summary = "Remove jobs from the queue, stopping those that run",
    .example = "croft rm 12 13.0",
    .options =
        (const struct command_option[]){
            CONSTRAINT_OPTION,
            ALL_JOBS_OPTION,
            REASON_OPTION,
            {.name = "forcex",
             .help = "Jobs already being removed leave without waiting for their machines"},
            {0},
        },
    .run = run,
};
