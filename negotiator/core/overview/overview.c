/* overview.c: an overview as JSON. docs/web.md describes the format, which may only grow. */
#include "build_info.h"
#include "negotiator/core/overview/figures.h"

enum {
    TEXT_LIMIT = 255 /* characters */
};

const char *const machine_state_keys[MACHINE_STATE_COUNT] = {
    [MACHINE_READY] = "ready",
    [MACHINE_DRAINING] = "draining",
    [MACHINE_QUARANTINED] = "quarantined",
    [MACHINE_AWAY] = "away",
};

static const char *const list_names[LIST_COUNT] = {
    [LIST_GROUPS] = "groups",     [LIST_SUBMITTERS] = "submitters", [LIST_RACKS] = "racks",
    [LIST_MACHINES] = "machines", [LIST_HOLDS] = "holds",           [LIST_WAITING] = "waiting",
    [LIST_HELD] = "held",         [LIST_LOCALITY] = "locality",
};

struct overview *overview_create(void)
{
    struct overview *overview = g_new(struct overview, 1);
    *overview = (struct overview){
        .texts = g_string_chunk_new(1 << 16),
        .machines = g_ptr_array_new_with_free_func(g_free),
        .racks = g_ptr_array_new_with_free_func(g_free),
        .waiting_by_reason = json_object(),
        .held_by_reason = json_object(),
    };
    for (int list = 0; list < LIST_COUNT; list++)
        overview->rows[list] = json_array();
    return overview;
}

void overview_destroy(struct overview *overview)
{
    if (!overview)
        return;
    g_string_chunk_free(overview->texts);
    g_ptr_array_unref(overview->machines);
    g_ptr_array_unref(overview->racks);
    for (int list = 0; list < LIST_COUNT; list++)
        json_decref(overview->rows[list]);
    json_decref(overview->waiting_by_reason);
    json_decref(overview->held_by_reason);
    g_free(overview);
}

/* Parts of JSON */

static char *fit_to_show(const char *text)
{
    size_t enough = (size_t)4 * (TEXT_LIMIT + 1);
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)strnlen(text, enough));
    if (g_utf8_strlen(valid, -1) <= TEXT_LIMIT)
        return g_steal_pointer(&valid);
    *g_utf8_offset_to_pointer(valid, TEXT_LIMIT) = '\0';
    return g_strconcat(valid, "…", NULL);
}

const char *overview_text(struct overview *overview, const char *text)
{
    g_autofree char *fit = text ? fit_to_show(text) : NULL;
    return fit ? g_string_chunk_insert_const(overview->texts, fit) : NULL;
}

json_t *text_json(const char *text)
{
    g_autofree char *fit = text ? fit_to_show(text) : NULL;
    return fit ? json_string(fit) : json_null();
}

json_t *json_object_from(const struct json_member *members)
{
    json_t *object = json_object();
    for (; members->key; members++)
        json_object_set_new(object, members->key, members->value);
    return object;
}

void json_add(json_t *counts, const char *key, int64_t more)
{
    json_object_set_new(counts, key,
                        json_integer(json_integer_value(json_object_get(counts, key)) + more));
}

static json_t *counts_json(const char *const *keys, const int64_t *counts, int size,
                           bool with_zeros)
{
    json_t *json = json_object();
    for (int i = 0; i < size; i++)
        if (counts[i] || with_zeros)
            json_add(json, keys[i], counts[i]);
    return json;
}

static json_t *with_use(json_t *json, const struct use *use, bool with_zeros)
{
    json_add(json, "cores", use->cores);
    json_add(json, "busy_cores", use->busy_cores);
    json_object_set_new(
        json, "idle_cores",
        counts_json(idle_cause_keys, use->idle_cores, IDLE_CAUSE_COUNT, with_zeros));
    json_add(json, "memory_mib", use->memory_mib);
    json_add(json, "used_memory_mib", use->used_memory_mib);
    return json;
}

static json_t *states_json(const struct use *use, bool with_zeros)
{
    return counts_json(machine_state_keys, use->machines, MACHINE_STATE_COUNT, with_zeros);
}

/* Answers */

static json_t *time_json(const struct overview *overview)
{
    return json_integer(whole_seconds(overview->time_ms));
}

json_t *overview_pool(const struct overview *overview)
{
    const int64_t *jobs = overview->jobs;
    json_t *by_state = json_object_of(
        {"waiting", json_integer(jobs[JOB_IDLE])}, {"running", json_integer(jobs[JOB_RUNNING])},
        {"held", json_integer(jobs[JOB_HELD])},
        {"ending", json_integer(jobs[JOB_REMOVED] + jobs[JOB_COMPLETED])});
    json_t *pool = json_object_of(
        {"time", time_json(overview)}, {"name", text_json(overview->host)},
        {"version", json_string(CROFT_VERSION)}, {"machines", states_json(&overview->use, true)},
        {"jobs", by_state}, {"waiting_jobs", json_incref(overview->waiting_by_reason)},
        {"held_jobs", json_incref(overview->held_by_reason)});
    return with_use(pool, &overview->use, true);
}

static json_t *machine_json(const struct machine_figures *machine)
{
    json_t *json =
        json_object_of({"name", text_json(machine->name)}, {"rack", text_json(machine->rack->name)},
                       {"state", json_string(machine_state_keys[machine->state])},
                       {"running_jobs", json_integer(machine->use.jobs)});
    if (machine->drain_reason)
        json_object_set_new(json, "drain_reason", text_json(machine->drain_reason));
    return with_use(json, &machine->use, false);
}

static json_t *rack_json(const struct rack_figures *rack)
{
    json_t *json = json_object_of({"name", text_json(rack->name)},
                                  {"machines", states_json(&rack->use, false)},
                                  {"running_jobs", json_integer(rack->use.jobs)});
    return with_use(json, &rack->use, false);
}

enum overview_list overview_list_named(const char *name)
{
    enum overview_list list = 0;
    while (list < LIST_COUNT && !g_str_equal(list_names[list], name))
        list++;
    return list;
}

json_t *overview_page(const struct overview *overview, enum overview_list list,
                      struct page_range range)
{
    size_t total = list == LIST_MACHINES ? overview->machines->len
                   : list == LIST_RACKS  ? overview->racks->len
                                         : json_array_size(overview->rows[list]);
    size_t end = MIN(range.offset + range.limit, total);
    json_t *items = json_array();
    for (size_t i = range.offset; i < end; i++)
        json_array_append_new(
            items, list == LIST_MACHINES ? machine_json(overview->machines->pdata[i])
                   : list == LIST_RACKS  ? rack_json(overview->racks->pdata[i])
                                         : json_incref(json_array_get(overview->rows[list], i)));
    return json_object_of({"time", time_json(overview)}, {"total", json_integer((json_int_t)total)},
                          {"next", end < total ? json_integer((json_int_t)end) : json_null()},
                          {"items", items});
}
