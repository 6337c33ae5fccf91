#include "tools/bundle/metaq/variables.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/config/text.h"
#include "common/spelling.h"
#include "tools/bundle/clock_time.h"
#include "tools/bundle/metaq/flags.h"
#include "tools/simulator/inputs/notation.h"
#include "tools/table.h"

enum {
    UNSET = -1,
    USUAL_CAP = 1048576,
};

static bool parse_text(const char *text, void *field, UNUSED struct error *err)
{
    g_free(*(char **)field);
    *(char **)field = g_strdup(text);
    return true;
}

static bool parse_name(const char *text, void *field, struct error *err)
{
    if (strchr(text, '/') || g_str_equal(text, ".") || g_str_equal(text, ".."))
        return error_set(err, "\"%.80s\" cannot be the name of a folder", text);
    return parse_text(text, field, err);
}

static bool parse_folder(const char *text, void *field, UNUSED struct error *err)
{
    g_ptr_array_add(*(GPtrArray **)field, g_canonicalize_filename(text, NULL));
    return true;
}

static bool parse_count(const char *text, void *field, struct error *err)
{
    return notation_integer(text, 0, COUNT_LIMIT, field, err);
}

static bool parse_positive(const char *text, void *field, struct error *err)
{
    return notation_integer(text, 1, COUNT_LIMIT, field, err);
}

static bool parse_time(const char *text, void *field, struct error *err)
{
    return clock_time_parse(text, field, err);
}

/* METAQ hands these to sleep(1), which takes fractions and units. */
static bool parse_pause(const char *text, void *field, struct error *err)
{
    double seconds = 0;
    int64_t whole_s = 0;
    if (!notation_real(text, 0, COUNT_LIMIT, &seconds, err) &&
        !notation_seconds(text, &whole_s, err))
        return false;
    *(int64_t *)field = whole_s ? whole_s * MS_PER_S : (int64_t)(seconds * MS_PER_S);
    return true;
}

static bool parse_truth(const char *text, void *field, struct error *err)
{
    return text_boolean(text, field) || error_set(err, "\"%.80s\" is neither true nor false", text);
}

static bool parse_theft(const char *text, void *field, struct error *err)
{
    static const char *const words[] = {[THEFT_NEXT_TASK] = "false",
                                        [THEFT_NEXT_FOLDER] = "directory",
                                        [THEFT_FIRST_FOLDER] = "reset"};
    for (enum after_theft manner = 0; manner < G_N_ELEMENTS(words); manner++) {
        if (text_same(text, words[manner])) {
            *(enum after_theft *)field = manner;
            return true;
        }
    }
    return error_set(err, "\"%.80s\" is not false, directory or reset", text);
}

#define FIELD(name) offsetof(struct variables, name)

/* launch.sh lists the same names. */
static const struct variable {
    const char *name;
    bool (*parse)(const char *text, void *field, struct error *err);
    size_t offset;
} table[] = {
    {"METAQ_JOB_ID", parse_name, FIELD(job_id)},
    {"METAQ_MACHINE", parse_name, FIELD(machine)},
    {"METAQ_NODES", parse_count, FIELD(total.nodes)},
    {"METAQ_GPUS", parse_count, FIELD(total.gpus)},
    {"METAQ_RUN_TIME", parse_time, FIELD(run_time_ms)},
    {"METAQ_TASK_FOLDERS", parse_folder, FIELD(folders)},
    {"METAQ_SORT_TASKS", parse_text, FIELD(sort_command)},
    {"METAQ_MAX_LAUNCHES", parse_count, FIELD(most_launches)},
    {"METAQ_SIMULTANEOUS_TASKS", parse_positive, FIELD(most_running)},
    {"METAQ_MIN_NODES", parse_count, FIELD(least.nodes)},
    {"METAQ_MIN_GPUS", parse_count, FIELD(least.gpus)},
    {"METAQ_MAX_NODES", parse_count, FIELD(most.nodes)},
    {"METAQ_MAX_GPUS", parse_count, FIELD(most.gpus)},
    {"METAQ_LOOP_FOREVER", parse_truth, FIELD(loops_forever)},
    {"METAQ_SKIP_ON_STOLEN", parse_theft, FIELD(after_theft)},
    {"METAQ_SLEEPY_TIME", parse_pause, FIELD(pass_interval_ms)},
    {"METAQ_SLEEP_AFTER_LAUNCH", parse_pause, FIELD(launch_pause_ms)},
    {"METAQ_SLEEPY_TIME_TASK_SATURATION", parse_pause, FIELD(saturated_interval_ms)},
    {"METAQ_VERBOSITY", parse_count, FIELD(verbosity)},
};

static bool assign(struct variables *variables, const char *assignment, struct error *err)
{
    g_auto(GStrv) parts = g_strsplit(assignment, "=", 2);
    if (g_strv_length(parts) != 2)
        return error_set(err, "\"%.80s\" is not NAME=VALUE; submit files cannot go with --metaq",
                         assignment);
    const char *value = g_strstrip(parts[1]);
    struct spelling spelling = {.typed = parts[0]};
    for (const struct variable *row = table; row < table + G_N_ELEMENTS(table); row++) {
        if (g_str_equal(row->name, parts[0]))
            return !*value || row->parse(value, (char *)variables + row->offset, err) ||
                   error_wrap(err, NOWHERE, "%s", row->name);
        spelling_offer(&spelling, row->name);
    }
    if (spelling.nearest)
        return error_set(err, "there is no variable %s; did you mean %s?", parts[0],
                         spelling.nearest);
    return error_set(err, "there is no variable %.80s", parts[0]);
}

static bool require(bool is_set, const char *name, const char *meaning, struct error *err)
{
    return is_set || error_set(err, "%s must be set, to %s", name, meaning);
}

static bool check_required(const struct variables *variables, const struct allocation *allocation,
                           struct error *err)
{
    return require(variables->job_id, "METAQ_JOB_ID", "a name that no other allocation has", err) &&
           require(variables->machine, "METAQ_MACHINE", "the name of the machine", err) &&
           require(variables->total.nodes != UNSET, "METAQ_NODES", "the number of nodes", err) &&
           require(variables->run_time_ms != NEVER || allocation->id, "METAQ_RUN_TIME",
                   "how long the allocation lasts", err);
}

static bool settle_range(const char *kind, int64_t least, int64_t *most, int64_t total,
                         struct error *err)
{
    *most = MIN(*most, total);
    return least <= *most || error_set(err,
                                       "METAQ_MIN_%s is %" PRId64
                                       ", but METAQ_MAX_%s and METAQ_%s allow only %" PRId64,
                                       kind, least, kind, kind, *most);
}

/* Tasks would be run again as soon as they were claimed or filed. */
static bool check_folders(const struct variables *variables, struct error *err)
{
    g_autofree char *root = g_strconcat(variables->root, "/", NULL);
    for (guint i = 0; i < variables->folders->len; i++) {
        g_autofree char *folder = g_build_filename(variables->folders->pdata[i], "/", NULL);
        const char *below = g_str_has_prefix(folder, root) ? folder + strlen(root) : "";
        if (g_str_has_prefix(root, folder) || g_str_has_prefix(below, "working/") ||
            g_str_equal(below, "finished/") || g_str_equal(below, "failed/"))
            return error_set(err, "METAQ_TASK_FOLDERS: %s holds tasks that are not waiting",
                             folder);
    }
    return true;
}

static bool settle(struct variables *variables, struct error *err)
{
    if (variables->folders->len == 0) {
        g_ptr_array_add(variables->folders, g_build_filename(variables->root, "priority", NULL));
        g_ptr_array_add(variables->folders, g_build_filename(variables->root, "todo", NULL));
    }
    struct size least = variables->least, *most = &variables->most, total = variables->total;
    return check_folders(variables, err) &&
           settle_range("NODES", least.nodes, &most->nodes, total.nodes, err) &&
           settle_range("GPUS", least.gpus, &most->gpus, total.gpus, err);
}

struct variables *variables_read(const char *root, const GPtrArray *assignments,
                                 const struct allocation *allocation, struct error *err)
{
    OWNED(variables) *variables = g_new(struct variables, 1);
    *variables = (struct variables){
        .root = g_canonicalize_filename(root, NULL),
        .job_id = g_strdup(allocation->id),
        .machine = g_strdup(allocation->cluster),
        .folders = g_ptr_array_new_with_free_func(g_free),
        .sort_command = g_strdup("sort"),
        .total.nodes = allocation->nodes ? allocation->nodes : UNSET,
        .most = {COUNT_LIMIT, COUNT_LIMIT},
        .run_time_ms = NEVER,
        .most_launches = USUAL_CAP,
        .most_running = USUAL_CAP,
        .pass_interval_ms = 3000,
        .saturated_interval_ms = 10000,
        .verbosity = SAY_TASKS,
    };
    bool is_sound = require(*root, "METAQ", "the root of the tree", err);
    for (guint i = 0; is_sound && i < assignments->len; i++)
        is_sound = assign(variables, assignments->pdata[i], err);
    is_sound = is_sound && check_required(variables, allocation, err) && settle(variables, err);
    return is_sound ? g_steal_pointer(&variables) : NULL;
}

void variables_destroy(struct variables *variables)
{
    if (!variables)
        return;
    g_free(variables->root);
    g_free(variables->job_id);
    g_free(variables->machine);
    g_ptr_array_unref(variables->folders);
    g_free(variables->sort_command);
    g_free(variables);
}

void variables_say(const struct variables *variables, enum verbosity level, const char *format, ...)
{
    if (variables->verbosity < level)
        return;
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *printable = printable_text(text);
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(now, "%FT%T");
    fprintf(stderr, "%s %s\n", time, printable);
}
