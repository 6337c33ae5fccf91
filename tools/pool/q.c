/* q.c: `croft q`, the jobs in the queue. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "classad/eval.h"
#include "common/config/detect.h"
#include "tools/pool/batches.h"
#include "tools/pool/cells.h"
#include "tools/pool/listing.h"
#include "tools/pool/watch.h"

/* A table with a row for each job. */
struct layout {
    const char *option;
    const char *constraint;
    const char *attributes;
    const char *headings; /* the first two are the id and the owner */
    void (*add_cells)(struct table *table, const struct classad *job);
};

static void add_general_cells(struct table *table, const struct classad *job)
{
    int64_t image_kib = classad_integer_of(job, "ImageSize", 0);
    cell_date(table, classad_integer_of(job, "QDate", 0));
    cell_job_run_time(table, job);
    cell_job_status(table, job);
    cell_integer(table, job, "JobPrio");
    table_add(table, "%.1f", classad_real_of(job, "MemoryUsage", (double)image_kib / 1024));
    cell_job_command(table, job);
}

static void add_running_cells(struct table *table, const struct classad *job)
{
    cell_date(table, classad_integer_of(job, "QDate", 0));
    cell_job_run_time(table, job);
    cell_string(table, job, "RemoteHost");
}

static void add_held_cells(struct table *table, const struct classad *job)
{
    cell_date(table, classad_integer_of(job, "EnteredCurrentStatus", 0));
    table_add(table, "%" PRId64 "/%" PRId64, classad_integer_of(job, "HoldReasonCode", 0),
              classad_integer_of(job, "HoldReasonSubCode", 0));
    cell_string(table, job, "HoldReason");
}

#define GENERAL_LAYOUT                                                                             \
    .attributes = JOB_CELL_ATTRIBUTES " JobPrio ImageSize MemoryUsage",                            \
    .headings = ">ID OWNER >SUBMITTED >RUN_TIME ST >PRI >SIZE CMD", .add_cells = add_general_cells

static const struct layout layouts[] = {
    {
        .option = "run",
        .constraint = "JobStatus == 2",
        .attributes = JOB_CELL_ATTRIBUTES " RemoteHost",
        .headings = ">ID OWNER >SUBMITTED >RUN_TIME HOST(S)",
        .add_cells = add_running_cells,
    },
    {
        .option = "hold",
        .constraint = "JobStatus == 5",
        .attributes = "ClusterId ProcId Owner JobStatus EnteredCurrentStatus HoldReason "
                      "HoldReasonCode HoldReasonSubCode",
        .headings = ">ID OWNER >HELD_SINCE >CODE/SUB HOLD_REASON",
        .add_cells = add_held_cells,
    },
    {.option = "idle", .constraint = "JobStatus == 1", GENERAL_LAYOUT},
    {.option = "nobatch", GENERAL_LAYOUT},
};

/* With neither a table nor batches, only the totals are shown. */
struct view {
    const struct layout *layout;
    struct table *table;
    struct batches *batches;
    int64_t jobs;
    int64_t by_status[JOB_HELD + 1];
};

static void add_job(void *arg, const struct classad *job)
{
    struct view *view = arg;
    int64_t status = classad_integer_of(job, "JobStatus", 0);
    view->jobs++;
    if (status >= JOB_IDLE && status <= JOB_HELD)
        view->by_status[status]++;
    if (view->batches)
        batches_add(view->batches, job);
    if (view->table) {
        cell_job_id(view->table, job);
        cell_string(view->table, job, "Owner");
        view->layout->add_cells(view->table, job);
    }
}

static void print_view(void *arg)
{
    const struct view *view = arg;
    const int64_t *count = view->by_status;
    if (view->batches)
        batches_print(view->batches);
    if (view->table)
        table_flush(view->table);
    printf("%sTotal for query: %" PRId64 " jobs; %" PRId64 " completed, %" PRId64
           " removed, %" PRId64 " idle, %" PRId64 " running, %" PRId64 " held, 0 suspended\n",
           view->batches || view->table ? "\n" : "", view->jobs, count[JOB_COMPLETED],
           count[JOB_REMOVED], count[JOB_IDLE], count[JOB_RUNNING], count[JOB_HELD]);
}

static void summarize(void *arg, struct classad *totals)
{
    static const char *const names[] = {
        [JOB_IDLE] = "Idle",           [JOB_RUNNING] = "Running", [JOB_REMOVED] = "Removed",
        [JOB_COMPLETED] = "Completed", [JOB_HELD] = "Held",
    };
    const struct view *view = arg;
    classad_set_integer(totals, "Jobs", view->jobs);
    for (int status = JOB_IDLE; status <= JOB_HELD; status++)
        classad_set_integer(totals, names[status], view->by_status[status]);
}

static bool selects_whole_clusters(const struct arguments *arguments)
{
    const GPtrArray *operands = arguments_operands(arguments);
    struct job_id id;
    for (size_t i = 0; i < operands->len; i++)
        if (job_id_parse(operands->pdata[i], &id) && id.proc != EVERY_PROC)
            return false;
    return !arguments_has(arguments, "constraint") && !arguments_has(arguments, "limit");
}

/* NULL if there is none. condor_q, unasked, shows a user only their own jobs. */
static char *implied_owner(const struct arguments *arguments)
{
    const char *submitter = arguments_value(arguments, "submitter");
    if (submitter)
        return g_strndup(submitter, strcspn(submitter, "@"));
    bool is_own = arguments_are_htcondors(arguments) && getuid() != 0 &&
                  arguments_operands(arguments)->len == 0 && !arguments_has(arguments, "allusers");
    return is_own ? detect_value("USERNAME") : NULL;
}

static int watch(const struct arguments *arguments, const struct layout *layout)
{
    const char *misfit = layout                               ? layout->option
                         : arguments_has(arguments, "totals") ? "totals"
                                                              : listing_option_given(arguments);
    if (misfit && !g_str_equal(misfit, "constraint"))
        return usage_error(arguments, "--watch does not go with --%s", misfit);
    g_autofree char *owner = implied_owner(arguments);
    return watch_batches(arguments, owner, selects_whole_clusters(arguments));
}

static int list_jobs(const struct arguments *arguments, const struct layout *layout)
{
    g_autofree char *owner = implied_owner(arguments);
    bool totals = arguments_has(arguments, "totals");
    OWNED(table) *table = layout && !totals ? table_create(layout->headings, " ") : NULL;
    OWNED(batches) *batches =
        !layout && !totals ? batches_create(selects_whole_clusters(arguments)) : NULL;
    struct view view = {.layout = layout, .table = table, .batches = batches};
    struct listing listing = {
        .subject = QUERY_JOBS,
        .constraint = layout ? layout->constraint : NULL,
        .owner = owner,
        .attributes = table     ? layout->attributes
                      : batches ? BATCH_ATTRIBUTES
                                : "JobStatus",
        .add = add_job,
        .print = print_view,
        .summarize = totals ? summarize : NULL,
        .arg = &view,
    };
    return listing_run(&listing, arguments);
}

static int run(const struct arguments *arguments)
{
    const struct layout *chosen = NULL;
    for (const struct layout *layout = layouts; layout < layouts + G_N_ELEMENTS(layouts);
         layout++) {
        if (!arguments_has(arguments, layout->option))
            continue;
        if (chosen && layout->constraint)
            return usage_error(arguments, "--%s does not go with --%s", chosen->option,
                               layout->option);
        chosen = chosen ? chosen : layout;
    }
    return arguments_has(arguments, "watch") ? watch(arguments, chosen)
                                             : list_jobs(arguments, chosen);
}

const struct command q_command = {
    .name = "q",
    .operands = "[CLUSTER | CLUSTER.PROC | OWNER]...",
    .summary = "List the jobs in the queue",
    .example = "croft q -constraint 'RequestCpus > 1' -af:jh Owner JobStatus",
    .options =
        (const struct command_option[]){
            {.name = "nobatch", .help = "A row for each job, not for each batch"},
            {.name = "run", .help = "Running jobs, and where they run"},
            {.name = "hold", .alias = "held", .help = "Held jobs, and why"},
            {.name = "idle", .help = "Jobs that wait for a slot"},
            {.name = "totals", .help = "Only the number of jobs in each state"},
            {.name = "watch", .help = "A progress bar for each batch, until all are done"},
            {.name = "submitter", .value = "USER", .help = "The same as the operand USER"},
            {.name = "allusers", .help = "Everyone's jobs, also when called as condor_q"},
            {.name = "batch"},
            {.name = "global"},
            LISTING_OPTIONS,
            {0},
        },
    .referrals =
        (const struct referral[]){
            {"analyze", "croft why JOB"},
            {"better-analyze", "croft why JOB"},
            {0},
        },
    .run = run,
};
