/* metrics.c: the JSON answers again, for Prometheus. So the two cannot disagree. */
#include "negotiator/core/overview/figures.h"

enum {
    ROW_LIMIT = 1000, /* of a list */
    MIB = 1 << 20,
};

/* Of the pool, or else of each row of a list, whose name is the `row_label`. A field that is an
 * object gives a series for each member. Without a `row_label`, the rows are added up. */
static const struct metric {
    const char *name;
    enum overview_list list; /* LIST_COUNT for the pool */
    const char *field;       /* NULL to count the rows */
    const char *help;
    const char *row_label, *member_label;
    double unit; /* 0 for 1 */
} metrics[] = {
#define POOL LIST_COUNT
    {"overview_timestamp_seconds", POOL, "time", .help = "When these figures were gathered."},
    {"machines", POOL, "machines", "Machines by state.", .member_label = "state"},
    {"cores", POOL, "cores", .help = "Cores in the pool."},
    {"busy_cores", POOL, "busy_cores", .help = "Cores that jobs have."},
    {"idle_cores", POOL, "idle_cores", "Idle cores by cause.", .member_label = "cause"},
    {"memory_bytes", POOL, "memory_mib", "Memory in the pool.", .unit = MIB},
    {"used_memory_bytes", POOL, "used_memory_mib", "Memory that jobs have.", .unit = MIB},
    {"jobs", POOL, "jobs", "Jobs in the queue by state.", .member_label = "state"},
    {"waiting_jobs", POOL, "waiting_jobs", "Waiting jobs by their chief reason.",
     .member_label = "reason"},
    {"held_jobs", POOL, "held_jobs", "Held jobs by reason.", .member_label = "reason"},
    {"group_quota", LIST_GROUPS, "quota", "A group's quota, in slot weight.", .row_label = "group"},
    {"group_allocation", LIST_GROUPS, "allocation",
     "The slot weight that it is due as demand stands.", .row_label = "group"},
    {"group_in_use", LIST_GROUPS, "in_use", "The slot weight that it has, with its subgroups.",
     .row_label = "group"},
    {"group_waiting", LIST_GROUPS, "waiting", "The slot weight that their waiting jobs ask for.",
     .row_label = "group"},
    {"submitter_in_use", LIST_SUBMITTERS, "in_use", "The slot weight that a submitter has.",
     .row_label = "submitter"},
    {"submitter_priority", LIST_SUBMITTERS, "priority", "Its effective priority; less is better.",
     .row_label = "submitter"},
    {"rack_cores", LIST_RACKS, "cores", "Cores in a rack.", .row_label = "rack"},
    {"rack_busy_cores", LIST_RACKS, "busy_cores", "Those that jobs have.", .row_label = "rack"},
    {"holds", LIST_HOLDS, .help = "Slots on which room is being gathered."},
    {"hold_cores", LIST_HOLDS, "cores", .help = "The cores that those holds are for."},
    {"hold_gathered_cores", LIST_HOLDS, "gathered_cores", .help = "Those that are free so far."},
    {"recent_starts", LIST_LOCALITY, "starts",
     "Starts of jobs with data in the last 24 hours, by how near it was.", .member_label = "level"},
    {"recent_data_bytes", LIST_LOCALITY, "bytes", "Their data, by how near it was.",
     .member_label = "level"},
};

static void append_label(GString *text, const char *label, const char *value)
{
    g_string_append_printf(text, "{%s=\"", label);
    for (; *value; value++) {
        if (strchr("\\\"\n", *value))
            g_string_append_c(text, '\\');
        g_string_append_c(text, *value == '\n' ? 'n' : *value);
    }
    g_string_append(text, "\"}");
}

static void add_to_series(json_t *series, const char *label_value, double more)
{
    double sum = json_real_value(json_object_get(series, label_value)) + more;
    json_object_set_new(series, label_value, json_real(sum));
}

/* By label. Two names that have been cut short to the same make one series, as they must. */
static json_t *series_of(const struct metric *metric, const json_t *rows)
{
    json_t *series = json_object();
    if (!metric->row_label && !metric->member_label)
        add_to_series(series, "", 0);
    size_t i;
    json_t *row, *member;
    json_array_foreach(rows, i, row) {
        const char *key = json_string_value(json_object_get(row, "name"));
        json_t *value = metric->field ? json_object_get(row, metric->field) : NULL;
        if (!metric->member_label)
            add_to_series(series, metric->row_label && key ? key : "",
                          value ? json_number_value(value) : 1);
        json_object_foreach(value, key, member)
            add_to_series(series, key, json_number_value(member));
    }
    return series;
}

static void append_metric(GString *text, const struct metric *metric, const json_t *rows)
{
    g_string_append_printf(text, "# HELP croft_%s %s\n# TYPE croft_%s gauge\n", metric->name,
                           metric->help, metric->name);
    const char *label = metric->row_label ? metric->row_label : metric->member_label, *key;
    json_auto_t *series = series_of(metric, rows);
    json_t *value;
    json_object_foreach(series, key, value) {
        g_string_append_printf(text, "croft_%s", metric->name);
        if (label)
            append_label(text, label, key);
        g_string_append_printf(text, " %.15g\n", json_real_value(value) * MAX(metric->unit, 1));
    }
}

char *overview_metrics(const struct overview *overview)
{
    GString *text = g_string_new(NULL);
    json_auto_t *answer = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(metrics); i++) {
        const struct metric *metric = &metrics[i];
        if (i == 0 || metric->list != metric[-1].list) {
            struct page_range range = {.limit = metric->row_label ? ROW_LIMIT : INT32_MAX};
            json_decref(answer);
            answer = metric->list == POOL ? json_pack("{s[o]}", "items", overview_pool(overview))
                                          : overview_page(overview, metric->list, range);
        }
        append_metric(text, metric, json_object_get(answer, "items"));
    }
    return g_string_free(text, false);
}
