#include "tools/bundle/report.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/hook.h"
#include "common/host.h"
#include "common/instant.h"
#include "common/words.h"
#include "tools/table.h"

enum {
    FORMAT = 1,
    TROUBLES_SHOWN = 20,
    JSON_STYLE = JSON_INDENT(2) | JSON_REAL_PRECISION(12),
};

struct trouble {
    enum task_outcome outcome;
    char *task;
    char *cause;
};

struct name {
    const char *key;
    const char *words;
};

static const struct name outcome_names[TASK_OUTCOME_COUNT] = {
    [TASK_FINISHED] = {"finished", "finished"},
    [TASK_FAILED] = {"failed", "failed"},
    [TASK_CUT_OFF] = {"cut_off", "cut off"},
    [TASK_SET_ASIDE] = {"set_aside", "set aside"},
};

static const struct name obstacle_names[TASK_OBSTACLE_COUNT] = {
    [TASK_TOO_LARGE] = {"too_large", "too large for this allocation"},
    [TASK_TOO_LONG] = {"too_long", "too long for the time left"},
};

static const struct name ending_names[] = {
    [BUNDLE_OUT_OF_WORK] = {"done", "nothing more could run"},
    [BUNDLE_OUT_OF_LAUNCHES] = {"launch_limit", "it had launched as many tasks as it may"},
    [BUNDLE_OUT_OF_TIME] = {"deadline", "its time was up"},
    [BUNDLE_SIGNALLED] = {"signal", "it was told to stop"},
    [BUNDLE_BROKEN] = {"error", "it could not go on"},
};

static const struct name measure_names[MEASURE_COUNT] = {
    [MEASURE_NODES] = {"nodes", "nodes"},
    [MEASURE_CORES] = {"cores", "cores"},
    [MEASURE_GPUS] = {"gpus", "GPUs"},
};

static void trouble_clear(void *item)
{
    struct trouble *trouble = item;
    g_free(trouble->task);
    g_free(trouble->cause);
}

struct report *report_create(void)
{
    struct report *report = g_new(struct report, 1);
    *report = (struct report){
        .start_ms = monotonic_ms(),
        .stop_ms = NEVER,
        .troubles = g_array_new(false, false, sizeof(struct trouble)),
    };
    g_array_set_clear_func(report->troubles, trouble_clear);
    return report;
}

void report_destroy(struct report *report)
{
    if (!report)
        return;
    g_array_unref(report->troubles);
    g_free(report);
}

void report_use(struct report *report, enum task_outcome outcome, struct amounts taken,
                int64_t span_ms)
{
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++)
        report->used_s[measure][outcome] += (double)taken.of[measure] * (double)span_ms / MS_PER_S;
}

void report_task(struct report *report, enum task_outcome outcome, const char *task,
                 const char *cause)
{
    report->outcomes[outcome]++;
    if (outcome != TASK_FAILED && outcome != TASK_SET_ASIDE)
        return;
    struct trouble trouble = {outcome, g_strdup(task), g_strdup(cause)};
    g_array_append_val(report->troubles, trouble);
}

static double seconds_until(const struct report *report, int64_t ms)
{
    return (double)MAX(ms - report->start_ms, 1) / MS_PER_S;
}

static double offered_s(const struct report *report, enum measure measure)
{
    return (double)report->capacity.of[measure] * seconds_until(report, report->end_ms);
}

static double idle_s(const struct report *report, enum measure measure)
{
    double left_s = offered_s(report, measure);
    for (enum task_outcome outcome = 0; outcome < TASK_OUTCOME_COUNT; outcome++)
        left_s -= report->used_s[measure][outcome];
    return MAX(left_s, 0);
}

static double busy_fraction(const struct report *report, enum measure measure)
{
    return 1 - idle_s(report, measure) / offered_s(report, measure);
}

static int64_t never_started(const struct report *report)
{
    int64_t count = 0;
    for (enum task_obstacle obstacle = 0; obstacle < TASK_OBSTACLE_COUNT; obstacle++)
        count += report->waiting[obstacle];
    return count;
}

static json_t *tasks_json(const struct report *report)
{
    json_t *tasks = json_object();
    for (enum task_outcome outcome = 0; outcome < TASK_OUTCOME_COUNT; outcome++)
        json_object_set_new(tasks, outcome_names[outcome].key,
                            json_integer(report->outcomes[outcome]));
    json_object_set_new(tasks, "not_started", json_integer(never_started(report)));
    for (enum task_obstacle obstacle = TASK_TOO_LARGE; obstacle < TASK_OBSTACLE_COUNT; obstacle++)
        json_object_set_new(tasks, obstacle_names[obstacle].key,
                            json_integer(report->waiting[obstacle]));
    return tasks;
}

static json_t *use_json(const struct report *report)
{
    json_t *use = json_object();
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        const double *used_s = report->used_s[measure];
        if (report->capacity.of[measure] > 0)
            json_object_set_new(
                use, measure_names[measure].key,
                json_pack("{sIsfsfsfsfsf}", "count", (json_int_t)report->capacity.of[measure],
                          "busy", busy_fraction(report, measure), "finished_s",
                          used_s[TASK_FINISHED], "failed_s", used_s[TASK_FAILED], "cut_off_s",
                          used_s[TASK_CUT_OFF], "idle_s", idle_s(report, measure)));
    }
    return use;
}

static json_t *troubles_json(const struct report *report)
{
    json_t *troubles = json_array();
    for (guint i = 0; i < report->troubles->len; i++) {
        struct trouble trouble = g_array_index(report->troubles, struct trouble, i);
        json_array_append_new(troubles, json_pack("{sossso}", "task", json_text(trouble.task),
                                                  "outcome", outcome_names[trouble.outcome].key,
                                                  "cause", json_text(trouble.cause)));
    }
    return troubles;
}

static char *json_of(const struct report *report)
{
    json_t *allowed =
        report->stop_ms == NEVER ? json_null() : json_real(seconds_until(report, report->stop_ms));
    g_autoptr(json_t) all =
        json_pack("{sisssIsfsosososo}", "format", FORMAT, "ended", ending_names[report->ending].key,
                  "nodes", (json_int_t)report->nodes, "elapsed_s",
                  seconds_until(report, report->end_ms), "allowed_s", allowed, "tasks",
                  tasks_json(report), "use", use_json(report), "troubles", troubles_json(report));
    g_autofree char *text = json_dumps(all, JSON_STYLE);
    return g_strconcat(text, "\n", NULL);
}

static void print_counts(const struct report *report)
{
    printf("The bundle ran on %s for %s", count_words(report->nodes, "node").text,
           duration_words(seconds_until(report, report->end_ms)).text);
    if (report->stop_ms != NEVER)
        printf(" of %s", duration_words(seconds_until(report, report->stop_ms)).text);
    printf(", and ended because %s.\nTasks: ", ending_names[report->ending].words);
    for (enum task_outcome outcome = 0; outcome < TASK_OUTCOME_COUNT; outcome++)
        printf("%" PRId64 " %s, ", report->outcomes[outcome], outcome_names[outcome].words);
    printf("%" PRId64 " not started", never_started(report));
    for (enum task_obstacle obstacle = TASK_TOO_LARGE; obstacle < TASK_OBSTACLE_COUNT; obstacle++)
        if (report->waiting[obstacle] > 0)
            printf(" (%" PRId64 " %s)", report->waiting[obstacle], obstacle_names[obstacle].words);
    puts(".\n");
}

static void print_use(const struct report *report)
{
    OWNED(table) *table =
        table_create("RESOURCE >COUNT >HOURS >BUSY >FINISHED >FAILED >CUT_OFF >IDLE", "  ");
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        double whole_s = offered_s(report, measure);
        if (report->capacity.of[measure] == 0)
            continue;
        table_add(table, "%s", measure_names[measure].words);
        table_add(table, "%" PRId64, report->capacity.of[measure]);
        table_add(table, "%.2f", whole_s / 3600);
        table_add(table, "%s", percent_words(busy_fraction(report, measure)).text);
        for (enum task_outcome outcome = 0; outcome <= TASK_CUT_OFF; outcome++)
            table_add(table, "%s", percent_words(report->used_s[measure][outcome] / whole_s).text);
        table_add(table, "%s", percent_words(idle_s(report, measure) / whole_s).text);
    }
    table_flush(table);
}

static void print_troubles(const GArray *troubles)
{
    putchar('\n');
    OWNED(table) *table = table_create("OUTCOME TASK CAUSE", "  ");
    for (guint i = 0; i < MIN(troubles->len, TROUBLES_SHOWN); i++) {
        struct trouble trouble = g_array_index(troubles, struct trouble, i);
        table_add(table, "%s", outcome_names[trouble.outcome].words);
        table_add(table, "%s", trouble.task);
        table_add(table, "%s", trouble.cause);
    }
    table_flush(table);
    if (troubles->len > TROUBLES_SHOWN)
        printf("and %u more, which report.json lists.\n", troubles->len - TROUBLES_SHOWN);
}

void report_print(const struct report *report, bool as_json)
{
    if (as_json) {
        g_autofree char *text = json_of(report);
        fputs(text, stdout);
        return;
    }
    print_counts(report);
    print_use(report);
    if (report->troubles->len > 0)
        print_troubles(report->troubles);
}

bool report_save(const struct report *report, const char *path, struct error *err)
{
    g_autofree char *text = json_of(report);
    g_autoptr(GError) failure = NULL;
    return g_file_set_contents(path, text, -1, &failure) || error_set(err, "%s", failure->message);
}
