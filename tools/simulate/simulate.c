/* simulate.c: `croft simulate`, which runs each variant in a thread and says what they came to. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "tools/simulate/files.h"
#include "tools/simulate/summary.h"
#include "tools/simulate/trial.h"

enum {
    REDRAW_US = 100000
};

struct task {
    struct trial *trial;
    struct progress *progress;
    struct results *results; /* NULL if it failed */
    struct error err;
};

static void run_task(void *pointer, void *finished)
{
    struct task *task = pointer;
    task->results = trial_run(task->trial, &task->err);
    g_clear_pointer(&task->trial, trial_destroy);
    task->progress->finished = true;
    g_async_queue_push(finished, task);
}

static void run_in_parallel(struct task *tasks, const struct progress *progress, size_t count)
{
    g_autoptr(GAsyncQueue) finished = g_async_queue_new();
    int threads = (int)MIN(count, g_get_num_processors());
    GThreadPool *pool = g_thread_pool_new(run_task, finished, threads, true, NULL);
    for (size_t i = 0; i < count; i++)
        g_thread_pool_push(pool, &tasks[i], NULL);
    for (size_t left = count; left > 0;) {
        left -= g_async_queue_timeout_pop(finished, REDRAW_US) != NULL;
        progress_draw(progress, count);
    }
    progress_erase();
    g_thread_pool_free(pool, false, true);
}

/* Adds each variant's results to `variants`. */
static bool simulate(const struct plan *plan, GPtrArray *variants, struct error *err)
{
    size_t count = plan->variants->len;
    struct task *tasks = g_new0(struct task, count);
    struct progress *progress = g_new0(struct progress, count);
    bool well = true;
    for (size_t i = 0; well && i < count; i++) {
        tasks[i].progress = &progress[i];
        tasks[i].trial = trial_create(plan, plan->variants->pdata[i], &progress[i], err);
        well = tasks[i].trial != NULL;
    }
    if (well)
        run_in_parallel(tasks, progress, count);
    for (size_t i = 0; i < count; i++) {
        if (well && !tasks[i].results) {
            *err = tasks[i].err;
            well = false;
        }
        g_ptr_array_add(variants, tasks[i].results);
        trial_destroy(tasks[i].trial);
    }
    g_free(progress);
    g_free(tasks);
    return well;
}

static void print_statistics(const GPtrArray *variants, int64_t elapsed_us)
{
    int64_t jobs = 0;
    for (size_t i = 0; i < variants->len; i++)
        for (const struct results *run = variants->pdata[i]; run; run = run->unsteered)
            jobs += run->all.started;
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    double elapsed_s = (double)elapsed_us / G_USEC_PER_SEC;
    fprintf(stderr, "%" PRId64 " jobs in %.6f s; %.0f jobs/s; peak memory %.1f MiB\n", jobs,
            elapsed_s, (double)jobs / elapsed_s, (double)usage.ru_maxrss / 1024);
}

static void print_json(const GPtrArray *variants)
{
    g_autofree char *json = results_json(variants);
    puts(json);
}

static int run(const struct arguments *arguments)
{
    OWNED(plan) *plan = plan_create(arguments);
    if (!plan)
        return EXIT_USAGE;
    struct error err;
    if (!files_check_apart(plan, &err))
        return usage_error(arguments, "%s", err.cause);
    g_autoptr(GPtrArray) variants = g_ptr_array_new_with_free_func((GDestroyNotify)results_destroy);
    int64_t began_us = g_get_monotonic_time();
    if (!files_check_usable(plan, &err) || !simulate(plan, variants, &err))
        return command_failed(&err);

    if (arguments_has(arguments, "statistics"))
        print_statistics(variants, g_get_monotonic_time() - began_us);
    if (arguments_has(arguments, "json"))
        print_json(variants);
    else
        summary_print(variants);
    if (plan->report_path && !report_write(plan->report_path, variants, &err))
        return command_failed(&err);
    return EXIT_SUCCESS;
}

static const struct command_option options[] = {
    {.name = "machines", .value = "ADS", .help = "The farm: condor_status -long, or typed lines"},
    {.name = "feeder", .value = "FILE", .help = "Keep jobs waiting in the queues of this table"},
    {.name = "history", .value = "ADS", .help = "Replay jobs from condor_history -long or -json"},
    {.name = "swf", .value = "FILE", .help = "Replay a log in Standard Workload Format"},
    {.name = "task",
     .value = "FILE",
     .help = "Submit this task as the run begins; may be repeated"},
    {.name = "data", .value = "LISTING", .help = "Where files are, as for `croft data import`"},
    {.name = "duration",
     .value = "TIME",
     .help = "Such as 60h; by default a whole replay, or 24h of a feeder"},
    {.name = "seed", .value = "N", .help = "For whatever is drawn at random; by default 1"},
    {.name = "set", .value = "KNOB=VALUE", .help = "Override a knob"},
    {.name = "vary",
     .value = "KNOB=A,B,C",
     .help = "Run each value and compare them, as with several --config"},
    {.name = "unsteered",
     .help = "Run again with steering off, as --report does, to compare locality"},
    {.name = "trace", .value = "CSV", .help = "Write a row for each stay of a job on a machine"},
    {.name = "report", .value = "HTML", .help = "Write a page of plots"},
    {.name = "json", .help = "Print the results as JSON"},
    {.name = "statistics", .help = "Say on stderr how fast it ran, and in how much memory"},
    {0},
};

const struct command simulate_command = {
    .name = "simulate",
    .operands = "--machines ADS (--feeder FILE | --history ADS | --swf FILE) [--task FILE]...",
    .summary = "Run a farm in virtual time, and show what its policy does",
    .example = "croft simulate --machines status.ads --history history.ads --report day.html",
    .options = options,
    .run = run,
};
