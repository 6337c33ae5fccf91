/* history.c: `croft history`, the jobs that have left the queue. */
#include "classad/eval.h"
#include "tools/pool/cells.h"
#include "tools/pool/listing.h"

static void add_job(void *table, const struct classad *job)
{
    cell_job_id(table, job);
    cell_string(table, job, "Owner");
    cell_date(table, classad_integer_of(job, "QDate", 0));
    cell_job_run_time(table, job);
    cell_job_status(table, job);
    cell_date(table, classad_integer_of(job, "CompletionDate", 0));
    cell_job_command(table, job);
}

static void print_table(void *table)
{
    table_flush(table);
}

static int run(const struct arguments *arguments)
{
    OWNED(table) *table = table_create(">ID OWNER >SUBMITTED >RUN_TIME ST >COMPLETED CMD", " ");
    int64_t since_s = -1;
    if (!arguments_integer(arguments, "completedsince", 0, INT64_MAX, &since_s))
        return EXIT_USAGE;
    g_autofree char *constraint = g_strdup_printf("CompletionDate >= %" G_GINT64_FORMAT, since_s);
    struct listing listing = {
        .subject = QUERY_HISTORY,
        .constraint = since_s >= 0 ? constraint : NULL,
        .attributes = JOB_CELL_ATTRIBUTES " CompletionDate",
        .add = add_job,
        .print = print_table,
        .arg = table,
    };
    return listing_run(&listing, arguments);
}

const struct command history_command = {
    .name = "history",
    .operands = "[CLUSTER | CLUSTER.PROC | OWNER]...",
    .summary = "List the jobs that have left the queue, latest first",
    .example = "croft history -limit 10 -af:j ExitCode RemoteWallClockTime",
    .options =
        (const struct command_option[]){
            {.name = "completedsince",
             .value = "T",
             .help = "Only jobs completed at or after that Unix time"},
            {.name = "backwards"},
            LISTING_OPTIONS,
            {0},
        },
    .run = run,
};
