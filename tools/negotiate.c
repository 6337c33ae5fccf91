/* negotiate.c: `croft negotiate`, the negotiator's own core run once over dumps of a pool. */
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

#include "common/host.h"
#include "common/nodes.h"
#include "negotiator/core/snapshot.h"
#include "negotiator/core/survey.h"
#include "tools/command.h"
#include "tools/dump.h"
#include "tools/table.h"
#include "tools/trace.h"

/* Far enough ahead for any dump, and far from overflowing as milliseconds. */
#define LATEST_S (INT64_C(1) << 40)

struct cycle {
    struct negotiator *negotiator;
    const struct dump *dump;
    struct trace *trace; /* or NULL */
    int64_t now_ms;
    int64_t matches;
    int64_t elapsed_us;
};

/* Freeing a large pool piece by piece would take a third as long as all the rest. What is kept here
 * is still in reach, so a leak checker goes on telling of anything else. */
static void *leave_to_exit(void *object)
{
    static GSList *volatile left;
    left = g_slist_prepend(left, object);
    return object;
}

static void trace_claim(const struct cycle *cycle, const struct letter *letter)
{
    const struct claim_message *claim = &letter->message.claim;
    const char *at = strrchr(claim->slot, '@');
    g_autofree char *machine = g_strdup(classad_string_of(dump_slot(cycle->dump, letter->to),
                                                          "Machine", at ? at + 1 : claim->slot));
    struct stay stay = {
        .job = job_id_of(claim->job),
        .machine = machine,
        .slot = claim->slot,
        .portion = &claim->portion,
        .start_s = whole_seconds(cycle->now_ms),
        .outcome = "running",
    };
    stay.owner = classad_string_of(claim->job, "Owner", "");
    struct reach reach;
    stay.reach = survey_claim_reach(cycle->negotiator, claim->id.job, &reach) ? &reach : NULL;
    trace_add(cycle->trace, &stay);
}

/* The machines say nothing back, so every letter after their welcomes is a claim. */
static void run_cycle(struct cycle *cycle)
{
    GArray *letters = negotiator_outbox(cycle->negotiator)->letters;
    g_array_set_size(letters, 0);
    int64_t began_us = g_get_monotonic_time();
    snapshot_assume_steady(cycle->negotiator, cycle->now_ms);
    while (negotiator_next_work_ms(cycle->negotiator) <= cycle->now_ms) {
        negotiator_work(cycle->negotiator, cycle->now_ms);
        for (size_t i = 0; cycle->trace && i < letters->len; i++)
            trace_claim(cycle, &g_array_index(letters, struct letter, i));
        for (size_t i = 0; i < letters->len; i++)
            cycle->matches +=
                job_node(g_array_index(letters, struct letter, i).message.claim.job) == 0;
        g_array_set_size(letters, 0);
    }
    cycle->elapsed_us = g_get_monotonic_time() - began_us;
}

static void print_table(const struct cycle *cycle, const GArray *groups)
{
    OWNED(table) *table = table_create("GROUP >QUOTA >ALLOCATION >IN_USE >MATCHES >IDLE", "  ");
    for (size_t i = 0; i < groups->len; i++) {
        const struct group_report *group = &g_array_index(groups, struct group_report, i);
        table_add(table, "%s", group->name);
        table_add(table, "%.2f", group->quota);
        table_add(table, "%.2f", group->allocation);
        table_add(table, "%.2f", group->usage);
        table_add(table, "%" PRId64, group->matches);
        table_add(table, "%" PRId64, group->idle_jobs);
    }
    table_flush(table);
    struct dump_counts counts = dump_counts(cycle->dump);
    printf("\n%" PRId64 " of %zu idle jobs matched; slots: %zu unclaimed, %zu claimed\n",
           cycle->matches, counts.idle_jobs, counts.free_slots, counts.claimed_slots);
}

static void print_json(const GArray *groups)
{
    json_auto_t *rows = json_array();
    for (size_t i = 0; i < groups->len; i++) {
        const struct group_report *group = &g_array_index(groups, struct group_report, i);
        g_autofree char *name = g_utf8_make_valid(group->name, -1);
        json_array_append_new(
            rows, json_pack("{ss sf sf sf sI sI}", "group", name, "quota", group->quota,
                            "allocation", group->allocation, "in_use", group->usage, "matches",
                            (json_int_t)group->matches, "idle", (json_int_t)group->idle_jobs));
    }
    json_dumpf(rows, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
    putchar('\n');
}

static void print_statistics(const struct cycle *cycle)
{
    struct classad_table_statistics statistics = snapshot_statistics(cycle->negotiator);
    fprintf(stderr,
            "%" PRId64 " matches in %.6f s; %" PRIu64 " queries by column, %" PRIu64
            " slots evaluated singly\n",
            cycle->matches, (double)cycle->elapsed_us / G_USEC_PER_SEC, statistics.column_queries,
            statistics.single_rows);
}

static void warn_if_none(size_t count, const char *path, const char *what)
{
    if (path && count == 0)
        fprintf(stderr, "%s: warning: there are no %s in this file\n", path, what);
}

static bool load(const struct arguments *arguments, struct dump *dump, struct error *err)
{
    const char *machines = arguments_value(arguments, "machines");
    const char *jobs = arguments_value(arguments, "jobs");
    const char *priorities = arguments_value(arguments, "priorities");
    if (!dump_read_machines(dump, machines, err) || !dump_read_jobs(dump, jobs, err) ||
        (priorities && !dump_read_priorities(dump, priorities, err)))
        return false;
    struct dump_counts counts = dump_counts(dump);
    warn_if_none(counts.free_slots + counts.claimed_slots, machines, "slots");
    warn_if_none(counts.idle_jobs, jobs, "idle jobs");
    warn_if_none(counts.priorities, priorities, "submitters' priorities");
    return true;
}

static bool negotiate(const struct arguments *arguments, const struct negotiator_setup *setup,
                      int64_t now_ms, struct error *err)
{
    const char *listing = arguments_value(arguments, "data");
    if (listing && !catalogue_load(setup->catalogue, listing, err))
        return false;
    struct negotiator *negotiator = leave_to_exit(negotiator_create(setup, now_ms, err));
    struct dump *dump = leave_to_exit(dump_create(negotiator, setup, DUMP_FREE_ROOM, now_ms));
    if (!negotiator || !load(arguments, dump, err))
        return false;
    const char *trace_path = arguments_value(arguments, "trace");
    OWNED(trace) *trace = trace_path ? trace_create(trace_path, err) : NULL;
    if (trace_path && !trace)
        return false;

    struct cycle cycle = {negotiator, dump, trace, .now_ms = now_ms};
    run_cycle(&cycle);
    if (trace && !trace_flush(trace, err))
        return false;
    g_autoptr(GArray) groups = snapshot_groups(negotiator);
    if (arguments_has(arguments, "json"))
        print_json(groups);
    else
        print_table(&cycle, groups);
    if (arguments_has(arguments, "statistics"))
        print_statistics(&cycle);
    return true;
}

/* A dump may be the only record of a moment, and standard input can be read only once. */
static int check_files(const struct arguments *arguments)
{
    static const char *const inputs[] = {"machines", "jobs", "priorities", "data", "config"};
    int from_stdin = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(inputs); i++) {
        const char *path = arguments_value(arguments, inputs[i]);
        if (is_same_file(path, arguments_value(arguments, "trace")))
            return usage_error(arguments, "--trace would overwrite the file of --%s", inputs[i]);
        from_stdin += !g_strcmp0(path, "-");
    }
    return from_stdin > 1 ? usage_error(arguments, "only one file can be -, the standard input")
                          : EXIT_SUCCESS;
}

static int run(const struct arguments *arguments)
{
    if (!arguments_has(arguments, "machines") || !arguments_has(arguments, "jobs"))
        return usage_error(arguments, "both --machines and --jobs are needed");
    if (arguments_operands(arguments)->len > 0)
        return usage_error(arguments, "unexpected argument \"%s\"",
                           (char *)arguments_operands(arguments)->pdata[0]);
    int64_t now_s = g_get_real_time() / G_USEC_PER_SEC;
    if (!arguments_integer(arguments, "now", 0, LATEST_S, &now_s) ||
        check_files(arguments) != EXIT_SUCCESS)
        return EXIT_USAGE;

    struct error err;
    struct classad_context *context = leave_to_exit(host_context_create(0));
    OWNED(resource_kinds) *kinds = resource_kinds_create();
    struct config_request request = arguments_config(arguments, "NEGOTIATOR");
    OWNED(settings) *settings =
        settings_load(&request, SETTINGS_NEGOTIATOR | SETTINGS_SLOTS, context, &err);
    OWNED(catalogue) *catalogue = catalogue_create_in_memory();
    struct negotiator_setup setup = {context, kinds, .settings = settings, .catalogue = catalogue,
                                     .jobs_run_unwatched = true};
    if (!settings || !negotiate(arguments, &setup, now_s * MS_PER_S, &err))
        return command_failed(&err);
    return EXIT_SUCCESS;
}

static const struct command_option options[] = {
    {.name = "machines", .value = "ADS", .help = "The slots, as from condor_status -long"},
    {.name = "jobs", .value = "ADS", .help = "The jobs, as from condor_q -long"},
    {.name = "priorities", .value = "ADS", .help = "The submitters, as from condor_userprio -long"},
    {.name = "data", .value = "LISTING", .help = "Where files are, as for `croft data import`"},
    {.name = "now", .value = "TIME", .help = "Unix time of the cycle; by default the present"},
    {.name = "trace", .value = "CSV", .help = "Write a row for each match"},
    {.name = "json", .help = "Print the groups as JSON"},
    {.name = "statistics", .help = "Say on stderr how much work the matching took"},
    {0},
};

const struct command negotiate_command = {
    .name = "negotiate",
    .operands = "--machines ADS --jobs ADS",
    .summary = "Show what one negotiation cycle would do with a pool's ads",
    .example = "croft negotiate --machines status.ads --jobs q.ads --trace matches.csv",
    .options = options,
    .run = run,
};
