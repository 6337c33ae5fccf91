/* worker.c: `croft worker`, which lends this node to a pool for a while, without root. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/instant.h"
#include "tools/command.h"
#include "tools/relay/relay.h"
#include "tools/worker/vigil.h"

#define LATEST_TIME_S INT64_C(100000000000)

static void print_note(UNUSED void *arg, UNUSED enum log_level level, const char *text)
{
    fprintf(stderr, "croft: %s\n", text);
}

static bool serve(const struct camp_plan *plan, struct error *err)
{
    if (geteuid() == 0)
        return error_set(err,
                         "a worker runs the pool's jobs as its own user, which cannot be root");
    if (plan->deadline_s && plan->deadline_s <= time(NULL))
        return error_set(err, "--deadline is a Unix time, and this one has passed");
    struct pulse pulse;
    bool has_pulse = plan->pulse_path && plan->idle_s;
    if (has_pulse && !pulse_join(&pulse, plan->pulse_path, plan->idle_s * MS_PER_S, err))
        return false;
    vigil_defer_signals();
    OWNED(camp) *camp = camp_pitch(plan, err);
    if (!camp)
        return false;
    struct relay_setup setup = {camp->settings->host.connection_timeout_ms,
                                {print_note, .most = LOG_LEVEL_WARNING}};
    OWNED(relay) *relay = camp->relay_socket
                              ? relay_into_directory(camp->relay_socket, plan->pool, setup, err)
                              : NULL;
    return (relay || !camp->relay_socket) && vigil_keep(camp, has_pulse ? &pulse : NULL, err);
}

static int run(const struct arguments *arguments)
{
    struct camp_plan plan = {
        .pool = arguments_value(arguments, "pool"),
        .key_path = arguments_value(arguments, "key"),
        .node = arguments_value(arguments, "node"),
        .site_config = arguments_value(arguments, "config"),
        .parent_dir = arguments_value(arguments, "scratch"),
        .logs_dir = arguments_value(arguments, "logs"),
        .pulse_path = arguments_value(arguments, "pulse"),
    };
    if (!plan.pool || !plan.key_path || arguments_operands(arguments)->len > 0)
        return usage_error(arguments, "give --pool and --key, and no operand");
    if (!arguments_integer(arguments, "deadline", 1, LATEST_TIME_S, &plan.deadline_s) ||
        !arguments_integer(arguments, "idle", 0, INT32_MAX, &plan.idle_s))
        return EXIT_USAGE;
    struct error err;
    return serve(&plan, &err) ? EXIT_SUCCESS : command_failed(&err);
}

const struct command worker_command = {
    .name = "worker",
    .operands = "",
    .summary = "Lend this node to a pool until a deadline, without root",
    .example = "srun croft worker --pool cm.example.org --key ~/worker.token --idle 300",
    .options =
        (const struct command_option[]){
            {.name = "pool",
             .value = "ADDRESS",
             .help = "HOST:PORT of the negotiator or a relay, or a provisioner's shared directory"},
            {.name = "key",
             .value = "FILE",
             .help = "A worker's token, which serves all its nodes"},
            {.name = "deadline", .value = "TIME", .help = "Be gone by this Unix time"},
            {.name = "idle", .value = "SECONDS", .help = "Leave after this long without a job"},
            {.name = "pulse",
             .value = "FILE",
             .help = "Count as idle only while all the nodes that share this file are"},
            {.name = "node",
             .value = "NAME",
             .help = "This node's name; by default Slurm's, or else the host's"},
            {.name = "scratch",
             .value = "DIR",
             .help = "Where state and sandboxes lie meanwhile; by default $TMPDIR or /tmp"},
            {.name = "logs", .value = "DIR", .help = "Keep the daemons' logs in DIR/NODE"},
            {0},
        },
    .run = run,
};
