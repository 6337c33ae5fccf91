/* json.c: results for programs. docs/simulator.md describes the format, which may only grow. */
#include <jansson.h>
#include <math.h>

#include "tools/simulator/results.h"

static json_t *text_json(const char *text)
{
    if (!text)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

static json_t *real_json(double real)
{
    return isfinite(real) ? json_real(real) : json_null();
}

static void set_integer(json_t *object, const char *key, int64_t integer)
{
    json_object_set_new(object, key, json_integer(integer));
}

static void set_real(json_t *object, const char *key, double real)
{
    json_object_set_new(object, key, real_json(real));
}

static json_t *array_json(const GArray *array, json_t *(*element_json)(const void *element))
{
    json_t *json = json_array();
    size_t size = g_array_get_element_size((GArray *)array);
    for (size_t i = 0; i < array->len; i++)
        json_array_append_new(json, element_json(array->data + i * size));
    return json;
}

static json_t *mean_json(const void *mean)
{
    return real_json(round(*(const double *)mean * 1000) / 1000);
}

static json_t *waits_json(const struct waits *waits)
{
    json_t *json = json_object();
    set_integer(json, "count", waits->count);
    set_real(json, "median_s", waits->count ? waits->median_s : NAN);
    set_real(json, "p95_s", waits->count ? waits->p95_s : NAN);
    set_real(json, "longest_s", waits->count ? waits->longest_s : NAN);
    return json;
}

static json_t *cohort_json(const void *pointer)
{
    const struct cohort *cohort = pointer;
    json_t *json = json_pack("{so}", "name", text_json(cohort->name));
    set_integer(json, "arrived", cohort->arrived);
    set_integer(json, "started", cohort->started);
    set_integer(json, "completed", cohort->completed);
    set_integer(json, "waiting_at_end", cohort->waiting_at_end);
    set_integer(json, "misfits", cohort->misfits);
    set_integer(json, "held", cohort->held);
    set_integer(json, "dropped", cohort->dropped);
    set_integer(json, "abandoned", cohort->abandoned);
    set_integer(json, "evictions", cohort->evictions);
    set_integer(json, "core_s", llround(cohort->core_s));
    set_integer(json, "lost_core_s", llround(cohort->lost_core_s));
    set_real(json, "share", cohort->share);
    set_real(json, "quota_share", cohort->quota_share);
    json_object_set_new(json, "waits", waits_json(&cohort->waits));
    json_object_set_new(json, "starved", json_boolean(cohort->starved));
    set_integer(json, "drought_s", llround(cohort->drought_s));
    set_integer(json, "drought_from_s", llround(cohort->drought_from_s));
    return json;
}

static json_t *groups_json(const GArray *groups)
{
    const struct group_result *all = (const struct group_result *)groups->data;
    json_t *rows = json_array();
    for (const struct group_result *group = all; group < all + groups->len; group++) {
        json_t *json = cohort_json(&group->own);
        const char *parent = group->parent < 0 ? NULL : all[group->parent].own.name;
        json_object_set_new(json, "parent", text_json(parent));
        set_real(json, "subtree_share", group->subtree_share);
        set_real(json, "subtree_quota_share", group->subtree_quota_share);
        set_real(json, "quota_cores", group->quota_cores);
        json_object_set_new(json, "cores", array_json(group->cores, mean_json));
        json_array_append_new(rows, json);
    }
    return rows;
}

static json_t *machine_json(const void *pointer)
{
    const struct machine_result *machine = pointer;
    return json_pack("{so so sI so}", "name", text_json(machine->name), "rack",
                     text_json(machine->rack), "cores", (json_int_t)machine->cores, "busy_share",
                     real_json(machine->busy_share));
}

static json_t *skipped_json(const void *pointer)
{
    const struct skipped_result *skipped = pointer;
    return json_pack("{so sI}", "reason", text_json(skipped->reason), "count",
                     (json_int_t)skipped->count);
}

static json_t *realism_json(const struct realism *realism)
{
    if (realism->real.count == 0)
        return json_null();
    return json_pack("{so so so so}", "real", waits_json(&realism->real), "simulated",
                     waits_json(&realism->simulated), "median_error_s",
                     real_json(realism->errors.median_s), "p95_error_s",
                     real_json(realism->errors.p95_s));
}

static json_t *bytes_json(double bytes)
{
    return bytes < 0x1p63 ? json_integer((json_int_t)bytes) : json_real(bytes);
}

static json_t *level_json(const struct level_result *level)
{
    return json_pack("{sI sf so so so}", "started", (json_int_t)level->started, "share",
                     level->share, "bytes", bytes_json(level->bytes), "bytes_beyond",
                     bytes_json(level->bytes_beyond), "jobs", array_json(level->jobs, mean_json));
}

static json_t *locality_json(const struct results *results)
{
    if (results->levels->len == 0)
        return json_null();
    json_t *json = json_object();
    for (int level = 0; level < LOCALITY_COUNT; level++)
        json_object_set_new(json, locality_words[level].name,
                            level_json(results_level(results, level)));
    return json;
}

static void set_core_time(json_t *json, const struct results *results)
{
    json_t *totals = json_object(), *series = json_object();
    for (int cause = 0; cause < IDLE_CAUSE_COUNT; cause++) {
        set_integer(totals, idle_cause_keys[cause], results->idle_core_s[cause]);
        json_object_set_new(series, idle_cause_keys[cause],
                            array_json(results->idle_cores[cause], mean_json));
    }
    set_integer(json, "busy_core_s", results->busy_core_s);
    json_object_set_new(json, "idle_core_s", totals);
    set_integer(json, "step_s", results->step_s);
    json_object_set_new(json, "idle_cores", series);
}

static json_t *unsteered_json(const struct results *results)
{
    if (!results)
        return json_null();
    json_t *json = json_object();
    set_integer(json, "duration_s", results->duration_s);
    json_object_set_new(json, "all", cohort_json(&results->all));
    set_core_time(json, results);
    json_object_set_new(json, "locality", locality_json(results));
    return json;
}

static json_t *tasks_json(const GArray *tasks)
{
    json_t *all = json_array();
    for (size_t i = 0; i < tasks->len; i++) {
        const struct task_result *task = &g_array_index(tasks, struct task_result, i);
        json_t *json =
            json_pack("{ss ss ss}", "name", task->name, "state", task->state, "unit", task->unit);
        set_integer(json, "units", task->units);
        set_integer(json, "done", task->done);
        set_integer(json, "jobs", task->jobs);
        set_integer(json, "outputs", task->outputs);
        json_object_set_new(json, "ended_s",
                            task->ended_s < 0 ? json_null() : json_integer(task->ended_s));
        json_array_append_new(all, json);
    }
    return all;
}

static json_t *variant_json(const struct results *results)
{
    json_t *json = json_pack("{so so}", "label", text_json(results->label), "description",
                             text_json(results->description));
    set_integer(json, "start", results->start_s);
    set_integer(json, "duration_s", results->duration_s);
    set_integer(json, "cores", results->cores);
    json_object_set_new(json, "all", cohort_json(&results->all));
    set_core_time(json, results);
    json_object_set_new(json, "groups", groups_json(results->groups));
    json_object_set_new(json, "queues", array_json(results->queues, cohort_json));
    json_object_set_new(json, "shapes", array_json(results->shapes, cohort_json));
    json_object_set_new(json, "machines", array_json(results->machines, machine_json));
    json_object_set_new(json, "skipped", array_json(results->skipped, skipped_json));
    if (results->tasks)
        json_object_set_new(json, "tasks", tasks_json(results->tasks));
    json_object_set_new(json, "realism", realism_json(&results->realism));
    json_object_set_new(json, "locality", locality_json(results));
    json_object_set_new(json, "unsteered", unsteered_json(results->unsteered));
    return json;
}

char *results_json(const GPtrArray *variants)
{
    json_auto_t *json = json_array();
    for (size_t i = 0; i < variants->len; i++)
        json_array_append_new(json, variant_json(variants->pdata[i]));
    return json_dumps(json, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
}
