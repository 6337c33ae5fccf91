#include "tools/simulator/inputs/feeder_columns.h"

#include "common/config/text.h"
#include "common/nodes.h"
#include "common/shape.h"
#include "tools/simulator/inputs/feeder_files.h"
#include "tools/simulator/inputs/notation.h"

#define RESOURCE_PREFIX "request_"

static bool read_queue(struct draft *draft, const char *text, UNUSED struct error *err)
{
    draft->row->queue = g_strdup(text);
    return true;
}

static bool read_idle_jobs(struct draft *draft, const char *text, struct error *err)
{
    return notation_integer(text, 0, FEEDER_MAX_IDLE, &draft->row->idle_jobs, err);
}

static bool read_mean_run(struct draft *draft, const char *text, struct error *err)
{
    return notation_seconds(text, &draft->row->mean_run_s, err) &&
           (draft->row->mean_run_s > 0 || error_set(err, "a job runs for at least a second"));
}

static bool read_splay(struct draft *draft, const char *text, struct error *err)
{
    return notation_seconds(text, &draft->row->splay_s, err);
}

static bool read_label(struct draft *draft, const char *text, UNUSED struct error *err)
{
    classad_set_string(draft->attributes, "RACF_Group", text);
    return true;
}

static bool read_cores(struct draft *draft, const char *text, struct error *err)
{
    g_auto(GStrv) items = g_strsplit(text, ",", FEEDER_MAX_CHOICES + 1);
    if (g_strv_length(items) > FEEDER_MAX_CHOICES)
        return error_set(err, "there are more than %d core counts", FEEDER_MAX_CHOICES);
    for (char **item = items; *item; item++) {
        int64_t cores = 0;
        if (!notation_integer(*item, 1, FEEDER_MAX_CORES, &cores, err))
            return false;
        g_array_append_val(draft->cores, cores);
    }
    return true;
}

static bool read_size(const char *text, int64_t unit_bytes, struct size *size, struct error *err)
{
    size_t length = strcspn(text, "/");
    g_autofree char *amount = g_strndup(text, length);
    size->per_core = text[length] != '\0';
    if (!text_size(amount, unit_bytes, &size->units) ||
        (size->per_core && !text_same(text + length, "/core")))
        return error_set(err, "\"%.80s\" is not a size such as 6GB or 2GB/core", text);
    return size->units <= RESOURCE_AMOUNT_LIMIT / (size->per_core ? FEEDER_MAX_CORES : 1) ||
           error_set(err, "\"%.80s\" is more than a job may ask for", text);
}

static bool read_memory(struct draft *draft, const char *text, struct error *err)
{
    return read_size(text, 1 << 20, &draft->memory_mib, err);
}

static bool read_disk(struct draft *draft, const char *text, struct error *err)
{
    return read_size(text, 1 << 10, &draft->disk_kib, err);
}

/* Without the clause, a request for what no machine has heard of would be overlooked. */
static bool read_resource(struct draft *draft, const char *text, struct error *err)
{
    int64_t amount = 0;
    if (!notation_integer(text, 0, RESOURCE_AMOUNT_LIMIT, &amount, err))
        return false;
    const char *prefixed = text_after(draft->heading, RESOURCE_PREFIX);
    const char *name = prefixed ? prefixed : draft->heading;
    g_autofree char *request = g_strconcat("Request", name, NULL);
    classad_set_integer(draft->attributes, request, amount);
    if (amount > 0)
        g_string_append_printf(draft->requirements, "TARGET.'%s' >= MY.%s && ", name, request);
    return true;
}

static bool read_nodes(struct draft *draft, const char *text, struct error *err)
{
    int64_t nodes = 0;
    if (!notation_integer(text, 1, NODE_LIMIT, &nodes, err))
        return false;
    classad_set_integer(draft->attributes, NODE_COUNT_ATTRIBUTE, nodes);
    return true;
}

static bool read_duration(struct draft *draft, const char *text, struct error *err)
{
    int64_t duration_s = 0;
    if (!notation_seconds(text, &duration_s, err))
        return false;
    classad_set_integer(draft->attributes, SHAPE_DURATION_ATTRIBUTE, duration_s);
    return true;
}

static bool read_user(struct draft *draft, const char *text, UNUSED struct error *err)
{
    draft->user = g_strdup(text);
    return true;
}

static bool read_priority(struct draft *draft, const char *text, struct error *err)
{
    int64_t priority = 0;
    if (!notation_integer(text, INT32_MIN, INT32_MAX, &priority, err))
        return false;
    classad_set_integer(draft->attributes, "JobPrio", priority);
    return true;
}

static bool read_expression(struct draft *draft, const char *name, const char *text,
                            struct error *err)
{
    OWNED(classad_expr) *expr =
        notation_expression(classad_context_of(draft->attributes), text, err);
    if (!expr)
        return false;
    const struct classad_value *literal = classad_expr_literal(expr);
    if (literal && literal->type == CLASSAD_STRING)
        return error_set(err, "%.80s is only a string: put an expression in parentheses", text);
    classad_set(draft->attributes, name, expr);
    return true;
}

static bool read_requirements(struct draft *draft, const char *text, struct error *err)
{
    g_string_append_printf(draft->requirements, "(%s) && ", text);
    return read_expression(draft, "Requirements", text, err);
}

static bool read_rank(struct draft *draft, const char *text, struct error *err)
{
    return read_expression(draft, "Rank", text, err);
}

static bool read_wait(struct draft *draft, const char *text, struct error *err)
{
    int64_t wait_s = 0;
    if (!notation_seconds(text, &wait_s, err))
        return false;
    for (int level = 0; level < PLACE_COUNT; level++)
        if (text_same(text_after(draft->heading, "wait_for_"), locality_words[level].name))
            classad_set_integer(draft->attributes, locality_words[level].wait, wait_s);
    return true;
}

static bool read_window(const char *text, struct window *window, struct error *err)
{
    g_auto(GStrv) ends = g_strsplit(text, "-", 3);
    if (g_strv_length(ends) != 2)
        return error_set(err, "\"%.80s\" is not a range such as 2h-6h or 12h-", text);
    *window = (struct window){0, NEVER};
    if (!notation_seconds(ends[0], &window->from_s, err) ||
        (*ends[1] && !notation_seconds(ends[1], &window->to_s, err)))
        return false;
    if (*ends[1] && window->from_s > 0 &&
        g_ascii_isdigit(strchr(ends[0], '\0')[-1]) != g_ascii_isdigit(strchr(ends[1], '\0')[-1]))
        return error_set(err, "give both ends of \"%.80s\" a unit", text);
    return window->from_s < window->to_s ||
           error_set(err, "\"%.80s\" does not end after it begins", text);
}

static bool read_windows(struct draft *draft, const char *text, struct error *err)
{
    g_auto(GStrv) items = g_strsplit(text, ",", -1);
    struct window window = {0};
    for (char **item = items; *item; item++) {
        int64_t free_from_s = window.to_s;
        if (!read_window(*item, &window, err))
            return false;
        if (window.from_s < free_from_s)
            return error_set(err, "\"%.80s\" begins before the previous range ends", *item);
        g_array_append_val(draft->row->windows, window);
    }
    return true;
}

static const struct column columns[] = {
    {"queue", .read = read_queue, .required = true},
    {"num_idle", .read = read_idle_jobs, .required = true},
    {"avg_runtime", .read = read_mean_run, .required = true},
    {"splay", .read = read_splay},
    {"racf", .read = read_label},
    {"weight_string", "request_cpus", .read = read_cores},
    {"memory", "request_memory", .read = read_memory},
    {"disk", "request_disk", .read = read_disk},
    {"gpus", "request_gpus", .read = read_resource},
    {"nodes", "machine_count", .read = read_nodes},
    {"time_limit", "allowed_job_duration", .read = read_duration},
    {"user", .read = read_user},
    {"priority", .read = read_priority},
    {"requirements", .read = read_requirements, .is_expression = true},
    {"rank", .read = read_rank, .is_expression = true},
    {"active", .read = read_windows},
    {"files", .read = feeder_files_read_per_job},
    {"file_size", .read = feeder_files_read_size},
    {"total_files", .read = feeder_files_read_total},
    {"replicas", .read = feeder_files_read_replicas},
    {"dataset", .read = feeder_files_read_dataset},
    {"popularity", .read = feeder_files_read_popularity},
    {"slowdown", .read = feeder_files_read_slowdown},
    {"wait_for_machine", .read = read_wait},
    {"wait_for_rack", .read = read_wait},
    {"wait_for_rack_group", .read = read_wait},
};

static const struct column other_resource = {.read = read_resource};

const struct column *feeder_column_named(const char *heading)
{
    for (const struct column *column = columns; column < columns + G_N_ELEMENTS(columns); column++)
        if (text_same(heading, column->name) ||
            (column->alias && text_same(heading, column->alias)))
            return column;
    return text_after(heading, RESOURCE_PREFIX) ? &other_resource : NULL;
}

static bool refuse_heading(const char *heading, struct error *err)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        g_string_append_printf(known, "%s, ", columns[i].name);
    return error_set(err, "unknown column \"%.80s\": the columns are %sand " RESOURCE_PREFIX "NAME",
                     heading, known->str);
}

bool feeder_columns_check(char **headings, struct error *err)
{
    OWNED(resource_kinds) *kinds = resource_kinds_create();
    g_autoptr(GHashTable) seen = text_table_create(NULL, NULL);
    for (char **heading = headings; *heading; heading++) {
        const struct column *column = feeder_column_named(*heading);
        if (!column)
            return refuse_heading(*heading, err);
        if (!column->name && resource_kinds_add(kinds, *heading + strlen(RESOURCE_PREFIX), err) < 0)
            return false;
        if (!g_hash_table_add(seen, column->name ? (char *)column->name : *heading))
            return error_set(err, "the column %s is there twice", *heading);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        if (columns[i].required && !g_hash_table_contains(seen, columns[i].name))
            return error_set(err, "the header lacks the column %s", columns[i].name);
    return true;
}

bool feeder_columns_finish(struct draft *draft, struct error *err)
{
    GString *clauses = draft->requirements;
    return clauses->len == 0 ||
           read_expression(draft, "Requirements",
                           g_string_truncate(clauses, clauses->len - strlen(" && "))->str, err);
}
