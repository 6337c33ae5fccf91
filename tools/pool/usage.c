/* usage.c: `croft usage`, the core-hours that groups and users have had in a period. */
#include <stdio.h>
#include <time.h>

#include "classad/eval.h"
#include "tools/pool/listing.h"
#include "tools/pool/moment.h"
#include "tools/table.h"

#define USUAL_SINCE "7d"

struct use {
    char *name;
    double core_hours;
    GPtrArray *parts; /* struct use: the pool's groups, or a group's users */
};

struct report {
    struct period period;
    struct use pool;
    GHashTable *groups;
    bool with_users;
};

static void use_destroy(void *arg)
{
    struct use *use = arg;
    g_free(use->name);
    g_ptr_array_unref(use->parts);
    g_free(use);
}

static struct use *add_part(struct use *whole, const char *name)
{
    struct use *part = g_new(struct use, 1);
    *part = (struct use){g_strdup(name), .parts = g_ptr_array_new_with_free_func(use_destroy)};
    g_ptr_array_add(whole->parts, part);
    return part;
}

static void add_submitter(void *arg, const struct classad *submitter)
{
    struct report *report = arg;
    double core_hours = classad_real_of(submitter, "CoreHours", 0);
    const char *name = classad_string_of(submitter, "AccountingGroup", "");
    struct use *group = g_hash_table_lookup(report->groups, name);
    if (!group) {
        group = add_part(&report->pool, name);
        g_hash_table_insert(report->groups, group->name, group);
    }
    report->pool.core_hours += core_hours;
    group->core_hours += core_hours;
    if (report->with_users)
        add_part(group, classad_string_of(submitter, "User", ""))->core_hours = core_hours;
}

static int compare_uses(gconstpointer left, gconstpointer right)
{
    const struct use *a = *(struct use *const *)left, *b = *(struct use *const *)right;
    return (a->core_hours < b->core_hours) - (a->core_hours > b->core_hours);
}

static int64_t end_of(struct period period)
{
    return MIN(period.until_s, time(NULL));
}

static void add_row(struct table *table, const struct report *report, const char *indent,
                    const struct use *use)
{
    double hours = (double)MAX(end_of(report->period) - report->period.since_s, 1) / USAGE_HOUR_S;
    table_add(table, "%s%s", indent, use->name);
    table_add(table, "%.2f", use->core_hours);
    table_add(table, "%.1f%%", 100 * use->core_hours / report->pool.core_hours);
    table_add(table, "%.1f", use->core_hours / hours);
}

static void print_time(const char *before, int64_t at_s)
{
    g_autoptr(GDateTime) at = g_date_time_new_from_unix_local(at_s);
    g_autofree char *text = g_date_time_format(at, "%F %R");
    printf("%s%s", before, text);
}

static void print_report(void *arg)
{
    const struct report *report = arg;
    GPtrArray *groups = report->pool.parts;
    print_time(groups->len ? "From " : "No cores were used from ", report->period.since_s);
    print_time(" to ", end_of(report->period));
    puts(groups->len ? "\n" : ".");
    if (groups->len == 0)
        return;
    OWNED(table) *table = table_create("GROUP/USER >CORE_HOURS >SHARE >MEAN_CORES", "  ");
    g_ptr_array_sort(groups, compare_uses);
    for (size_t i = 0; i < groups->len; i++) {
        const struct use *group = groups->pdata[i];
        add_row(table, report, "", group);
        g_ptr_array_sort(group->parts, compare_uses);
        for (size_t j = 0; j < group->parts->len; j++)
            add_row(table, report, "  ", group->parts->pdata[j]);
    }
    add_row(table, report, "", &report->pool);
    table_flush(table);
}

static bool read_time(const char *option, const char *text, int64_t *at_s, struct error *err)
{
    return !text || moment_parse_past(text, at_s, err) || error_wrap(err, NOWHERE, "--%s", option);
}

static int64_t next_whole_hour(int64_t at_s)
{
    return (at_s + USAGE_HOUR_S - 1) / USAGE_HOUR_S * USAGE_HOUR_S;
}

/* Widens what was asked for to whole hours, and cuts it to what the negotiator keeps. */
static bool read_period(const struct arguments *arguments, struct period *period, struct error *err)
{
    const char *since = arguments_value(arguments, "since");
    int64_t now_s = time(NULL), oldest_s = next_whole_hour(now_s - USAGE_KEPT_S);
    *period = (struct period){.until_s = now_s + 1};
    if (!read_time("since", since ? since : USUAL_SINCE, &period->since_s, err) ||
        !read_time("until", arguments_value(arguments, "until"), &period->until_s, err))
        return false;
    if (period->until_s <= oldest_s)
        return error_set(err, "usage is kept for %d days", USAGE_KEPT_S / USAGE_HOUR_S / 24);
    if (period->since_s >= MIN(period->until_s, now_s + 1))
        return error_set(err,
                         "--since, by default " USUAL_SINCE ", must be past, and before --until");
    period->since_s = MAX(period->since_s / USAGE_HOUR_S * USAGE_HOUR_S, oldest_s);
    period->until_s = next_whole_hour(period->until_s);
    return true;
}

static int run(const struct arguments *arguments)
{
    char total[] = "Total";
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(use_destroy);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    struct report report = {.pool = {total, .parts = groups},
                            .groups = by_name,
                            .with_users = !arguments_has(arguments, "groups")};
    struct error err;
    if (!read_period(arguments, &report.period, &err))
        return usage_error(arguments, "%s", err.cause);
    struct listing listing = {
        .subject = QUERY_USAGE,
        .period = report.period,
        .attributes = "",
        .add = add_submitter,
        .print = print_report,
        .arg = &report,
    };
    return listing_run(&listing, arguments);
}

const struct command usage_command = {
    .name = "usage",
    .operands = "[GROUP | USER]...",
    .summary = "Report core-hours by group and user over a period",
    .example = "croft usage --since 2031-04-01 --until 2031-05-01 group_atlas",
    .options =
        (const struct command_option[]){
            {.name = "since",
             .value = "TIME",
             .help = "A date, a time of day, or a span ago; by default " USUAL_SINCE},
            {.name = "until", .value = "TIME", .help = "The same; by default now"},
            {.name = "groups", .help = "Leave the users out of the table"},
            LISTING_OPTIONS,
            {0},
        },
    .run = run,
};
