/* userprio.c: `croft userprio`, which shows and sets submitters' priorities. */
#include <stdlib.h>

#include "classad/eval.h"
#include "tools/pool/adjust.h"
#include "tools/pool/cells.h"
#include "tools/pool/listing.h"

#define IS_ACTIVE "HasJobs || LastUsageTime > time() - 24 * 60 * 60"

static const double SECONDS_PER_HOUR = 3600;

struct row {
    char *name;
    double priority, real_priority, factor, in_use, usage_s;
    int64_t first_s, last_s;
};

struct ranking {
    GArray *rows;
    bool all_columns;
};

static void row_clear(void *row)
{
    g_free(((struct row *)row)->name);
}

static void add_submitter(void *ranking, const struct classad *submitter)
{
    struct row row = {
        .name = g_strdup(classad_string_of(submitter, "Name", "")),
        .priority = classad_real_of(submitter, "Priority", 0),
        .real_priority = classad_real_of(submitter, "RealPriority", 0),
        .factor = classad_real_of(submitter, "PriorityFactor", 0),
        .in_use = classad_real_of(submitter, "WeightedResourcesUsed", 0),
        .usage_s = classad_real_of(submitter, "WeightedAccumulatedUsage", 0),
        .first_s = classad_integer_of(submitter, "BeginUsageTime", 0),
        .last_s = classad_integer_of(submitter, "LastUsageTime", 0),
    };
    g_array_append_val(((struct ranking *)ranking)->rows, row);
}

static int compare_priorities(gconstpointer left, gconstpointer right)
{
    const struct row *a = left, *b = right;
    return (a->priority > b->priority) - (a->priority < b->priority);
}

static void add_row(struct table *table, const struct row *row, bool all_columns)
{
    table_add(table, "%s", row->name);
    table_add(table, "%.2f", row->priority);
    if (all_columns)
        table_add(table, "%.2f", row->real_priority);
    table_add(table, "%.2f", row->factor);
    table_add(table, "%.2f", row->in_use);
    table_add(table, "%.2f", row->usage_s / SECONDS_PER_HOUR);
    if (all_columns)
        cell_date(table, row->first_s);
    cell_date(table, row->last_s);
}

static void print_table(void *arg)
{
    const struct ranking *ranking = arg;
    OWNED(table) *table = table_create(
        ranking->all_columns ? "USER >PRIORITY >REAL >FACTOR >IN_USE >USAGE_HOURS >SINCE >LAST_USED"
                             : "USER >PRIORITY >FACTOR >IN_USE >USAGE_HOURS >LAST_USED",
        "  ");
    g_array_sort(ranking->rows, compare_priorities);
    for (size_t i = 0; i < ranking->rows->len; i++)
        add_row(table, &g_array_index(ranking->rows, struct row, i), ranking->all_columns);
    table_flush(table);
}

static int show(const struct arguments *arguments)
{
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(struct row));
    g_array_set_clear_func(rows, row_clear);
    bool inactive_too =
        arguments_has(arguments, "allusers") || arguments_operands(arguments)->len > 0;
    struct listing listing = {
        .subject = QUERY_SUBMITTERS,
        .constraint = inactive_too ? NULL : IS_ACTIVE,
        .attributes = "",
        .add = add_submitter,
        .print = print_table,
        .arg = &(struct ranking){rows, arguments_has(arguments, "all")},
    };
    return listing_run(&listing, arguments);
}

/* An option's value is the user. A number that goes with it is the only operand. */
static const struct edit {
    const char *option;
    enum adjustment what;
    bool takes_number;
    const char *news;
} edits[] = {
    {"setprio", ADJUST_PRIORITY, true, "the real priority is "},
    {"setfactor", ADJUST_FACTOR, true, "the priority factor is "},
    {"resetusage", ADJUST_RESET_USAGE, false, "the accumulated usage is 0"},
    {"delete", ADJUST_DELETE, false, "the record is deleted"},
};

static int change(const struct arguments *arguments, const struct edit *edit)
{
    const GPtrArray *operands = arguments_operands(arguments);
    if (operands->len != edit->takes_number)
        return usage_error(arguments, "--%s takes one user%s", edit->option,
                           edit->takes_number ? " and one number" : "");
    const char *number = edit->takes_number ? operands->pdata[0] : NULL;
    struct adjust_message adjust = {edit->what,
                                    .name = (char *)arguments_value(arguments, edit->option)};
    if (number && !adjust_read_value(arguments, number, &adjust.value))
        return EXIT_USAGE;
    g_autofree char *news = g_strconcat(edit->news, number, NULL);
    return adjust_run(arguments, adjust, news);
}

static int run(const struct arguments *arguments)
{
    const struct edit *chosen = NULL;
    size_t count = 0;
    for (const struct edit *edit = edits; edit < edits + G_N_ELEMENTS(edits); edit++) {
        count += arguments_values(arguments, edit->option)->len;
        chosen = arguments_has(arguments, edit->option) ? edit : chosen;
    }
    if (count > 1)
        return usage_error(arguments, "only one change can be made at a time");
    if (chosen && (arguments_has(arguments, "all") || arguments_has(arguments, "allusers")))
        return usage_error(arguments,
                           "--all and --allusers are for listing, and do not go with a change");
    return chosen ? change(arguments, chosen) : show(arguments);
}

static const struct command_option options[] = {
    {.name = "setprio", .value = "USER NUMBER", .help = "Set the real priority, from 0.5 up"},
    {.name = "setfactor", .value = "USER NUMBER", .help = "Set the priority factor, from 1 up"},
    {.name = "resetusage", .value = "USER", .help = "Count the accumulated usage from zero again"},
    {.name = "delete", .value = "USER", .help = "Forget the usage, the priority and the factor"},
    {.name = "all", .help = "Show every column"},
    {.name = "allusers", .help = "Show also those who have had no jobs for a day"},
    {.name = "most"},
    {.name = "flat"},
    {.name = "modular"},
    LISTING_OPTIONS,
    {0},
};

const struct command userprio_command = {
    .name = "userprio",
    .operands = "[USER]...",
    .summary = "Show submitters' priorities, best first, or change one",
    .example = "croft userprio -setfactor group_grid.user1 10000",
    .options = options,
    .referrals = (const struct referral[]){{"quotas", "croft quota"}, {0}},
    .run = run,
};
