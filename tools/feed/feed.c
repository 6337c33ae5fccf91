/* feed.c: `croft feed`, which drives a live pool from a feeder's table. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "common/config/text.h"
#include "common/host.h"
#include "tools/feed/feeding.h"
#include "tools/simulator/dataset.h"
#include "tools/simulator/inputs/notation.h"

#define MIN_TIME_SCALE 0.001
#define MAX_TIME_SCALE 1000000.0

enum {
    MIN_PAUSE_MS = 20,
    MAX_PAUSE_MS = 1000,
    REMOVAL_PATIENCE_S = 60,
    REMOVAL_PAUSE_MS = 200,
};

struct plan {
    const char *path;
    double time_scale;
    int64_t seed;
    int64_t duration_s; /* on the table's clock; NEVER if only a signal ends it */
};

static volatile sig_atomic_t stop_wanted;

static void on_stop_signal(UNUSED int number)
{
    stop_wanted = true;
}

/* The same signal a second time ends the process at once. */
static void catch_stop_signals(void)
{
    const struct sigaction stop = {.sa_handler = on_stop_signal,
                                   .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &stop, NULL);
    sigaction(SIGTERM, &stop, NULL);
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN) /* as under nohup */
        sigaction(SIGHUP, &stop, NULL);
    signal(SIGPIPE, SIG_IGN);
}

/* A signal cuts it short. */
static void pause_ms(int64_t ms)
{
    nanosleep(&(struct timespec){whole_seconds(ms), ms % MS_PER_S * 1000000}, NULL);
}

/* Looks once in each second of the table, but leaves the negotiator at least half of its time. */
static bool feed(struct feeding *feeding, const struct plan *plan, struct error *err)
{
    int64_t usual_pause_ms =
        CLAMP((int64_t)(MS_PER_S / plan->time_scale), MIN_PAUSE_MS, MAX_PAUSE_MS);
    int64_t start_ms = monotonic_ms();
    for (int64_t round_ms = start_ms; !stop_wanted; round_ms = monotonic_ms()) {
        int64_t now_s = whole_seconds((int64_t)((double)(round_ms - start_ms) * plan->time_scale));
        if (now_s >= plan->duration_s)
            break;
        if (!feeding_top_up(feeding, now_s * MS_PER_S, err))
            return false;
        int64_t taken_ms = monotonic_ms() - round_ms;
        pause_ms(MAX(usual_pause_ms, taken_ms));
    }
    return true;
}

static bool remove_idle_jobs(const struct sleepers *sleepers, int64_t *removed, struct error *err)
{
    /* The first try may only find that the connection has died since its last use. */
    for (int attempt = 0; attempt < 2; attempt++)
        if (sleepers_remove_idle(sleepers, removed, err))
            return true;
    g_autofree char *idle = sleepers_idle_constraint(sleepers);
    text_warn(NOWHERE, "waiting up to %d s for the negotiator, to do: croft rm -constraint '%s'",
              REMOVAL_PATIENCE_S, idle);
    int64_t deadline_ms = monotonic_ms() + (int64_t)REMOVAL_PATIENCE_S * MS_PER_S;
    while (monotonic_ms() < deadline_ms) {
        pause_ms(REMOVAL_PAUSE_MS);
        if (sleepers_remove_idle(sleepers, removed, err))
            return true;
    }
    return error_wrap(err, NOWHERE, "the idle jobs are still queued");
}

static int feed_and_clean_up(struct session *session, struct workload *workload,
                             const struct plan *plan)
{
    g_autofree char *mark = g_uuid_string_random();
    const struct sleepers sleepers = {session, mark};
    struct error err;
    OWNED(feeding) *feeding = feeding_create(workload, &sleepers, plan->time_scale, &err);
    if (!feeding)
        return command_failed(&err);

    catch_stop_signals();
    printf("Feeding %u queue(s). The jobs have FeederRun == \"%s\".\n", workload->queue_names->len,
           mark);
    fflush(stdout);
    int status = feed(feeding, plan, &err) ? EXIT_SUCCESS : command_failed(&err);
    int64_t removed = 0;
    if (!remove_idle_jobs(&sleepers, &removed, &err))
        return command_failed(&err);
    printf("%" PRId64 " job(s) submitted, %" PRId64 " removed while idle.\n",
           feeding_submitted(feeding), removed);
    return status;
}

/* Returns the exit status. */
static int read_plan(const struct arguments *arguments, struct plan *plan)
{
    const GPtrArray *operands = arguments_operands(arguments);
    if (operands->len != 1)
        return usage_error(arguments, "give one feeder table, or - for standard input");
    *plan = (struct plan){operands->pdata[0], .time_scale = 1, .seed = 1, .duration_s = NEVER};

    const char *scale = arguments_value(arguments, "time-scale");
    struct error err;
    if (scale && !notation_real(scale, MIN_TIME_SCALE, MAX_TIME_SCALE, &plan->time_scale, &err))
        return usage_error(arguments, "--time-scale: %s", err.cause);
    const char *duration = arguments_value(arguments, "duration");
    if (duration && !notation_seconds(duration, &plan->duration_s, &err))
        return usage_error(arguments, "--duration: %s", err.cause);
    return arguments_integer(arguments, "seed", 0, UINT32_MAX, &plan->seed) ? EXIT_SUCCESS
                                                                            : EXIT_USAGE;
}

/* They would have to go into the pool's catalogue, where real jobs would believe in them. */
static bool check_no_files(const struct workload *workload, struct error *err)
{
    if (workload->datasets->len == 0)
        return true;
    const struct dataset *first = workload->datasets->pdata[0];
    return error_at(err, first->at,
                    "files: only `croft simulate` invents files; a live pool's catalogue is for "
                    "real ones");
}

static int run(const struct arguments *arguments)
{
    struct plan plan = {0};
    int status = read_plan(arguments, &plan);
    if (status != EXIT_SUCCESS)
        return status;
    struct config_request config = arguments_config(arguments, "TOOL");
    struct error err;
    OWNED(session) *session = session_create(&config, &err);
    if (!session)
        return command_failed(&err);
    OWNED(workload) *workload =
        workload_from_feeder(session->context, plan.path, (uint32_t)plan.seed, 0, &err);
    if (!workload || !check_no_files(workload, &err))
        return command_failed(&err);
    return feed_and_clean_up(session, workload, &plan);
}

const struct command feed_command = {
    .name = "feed",
    .operands = "FILE",
    .summary = "Keep a live pool's queues filled with sleeping jobs",
    .example = "croft feed --time-scale 60 --duration 8h feeder.txt",
    .options =
        (const struct command_option[]){
            {.name = "time-scale", .value = "N", .help = "Run the table N times as fast"},
            {.name = "duration", .value = "TIME", .help = "Stop after TIME on the table's clock"},
            {.name = "seed",
             .value = "N",
             .help = "Draw the jobs as `simulate` does with this seed"},
            {0},
        },
    .run = run,
};
