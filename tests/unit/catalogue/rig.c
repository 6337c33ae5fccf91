#include "tests/unit/catalogue/rig.h"

#include <inttypes.h>

struct rig *rig_create(void)
{
    struct rig *rig = g_new0(struct rig, 1);
    rig->store = memory_store_create();
    rig_crash(rig);
    return rig;
}

void rig_destroy(struct rig *rig)
{
    catalogue_destroy(rig->catalogue);
    batch_destroy(rig->writes);
    memory_store_destroy(rig->store);
    g_free(rig);
}

void rig_send(struct rig *rig, uint64_t client, const char *machine, struct message message)
{
    struct error err;
    g_assert_true(catalogue_accept(rig->catalogue, client, machine, &message, &err));
    rig->answer = (struct catalogue_outcome){0};
}

void rig_step(struct rig *rig)
{
    struct catalogue_outcome outcome;
    if (catalogue_work(rig->catalogue, rig->writes, &outcome))
        rig->answer = outcome;
}

void rig_commit(struct rig *rig)
{
    memory_store_commit(rig->store, rig->writes);
}

size_t rig_settle(struct rig *rig)
{
    for (size_t steps = 0;; steps++) {
        rig_commit(rig);
        catalogue_notice_commit(rig->catalogue);
        if (!catalogue_has_work(rig->catalogue))
            return steps;
        rig_step(rig);
    }
}

void rig_crash(struct rig *rig)
{
    catalogue_destroy(rig->catalogue);
    batch_destroy(rig->writes);
    rig->catalogue = catalogue_create(memory_store_reader(rig->store));
    rig->writes = batch_create();
}

static bool count_key(void *count, UNUSED struct span key, UNUSED struct span value)
{
    ++*(size_t *)count;
    return true;
}

size_t rig_count_keys(struct rig *rig, enum store_table table)
{
    struct store *reader = memory_store_reader(rig->store);
    struct error err;
    size_t count = 0;
    reader->scan(reader, &(struct store_scan){table, .visit = count_key, .arg = &count}, &err);
    return count;
}

struct message import_of(const char *source, bool last, bool replaces)
{
    return (struct message){
        MESSAGE_IMPORT,
        .import = {data_file_array_create(), g_strdup(source), last, replaces,
                   siting_array_create()},
    };
}

struct message harvest_of(bool complete, const char *from, const char *before)
{
    return (struct message){
        MESSAGE_HARVEST,
        .harvest = {harvested_file_array_create(), complete, g_strdup(from), g_strdup(before)},
    };
}

struct message unlist_of(const char *dataset, const char *machine)
{
    return (struct message){
        MESSAGE_UNLIST,
        .unlist = {g_ptr_array_new_with_free_func(g_free), g_strdup(dataset), g_strdup(machine)},
    };
}

void harvest_add(struct message *harvest, const char *name, const char *path, int64_t bytes)
{
    struct harvested_file file = {g_strdup(name), g_strdup(path), bytes};
    g_array_append_val(harvest->harvest.files, file);
}

char *file_text(const struct catalogue *catalogue, const char *name)
{
    OWNED(data_file) *file = catalogue_find(catalogue, name);
    if (!file)
        return g_strdup("-");
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%" PRId64, file->bytes);
    if (*file->dataset)
        g_string_append_printf(text, " %s", file->dataset);
    if (file->events != DATA_UNKNOWN)
        g_string_append_printf(text, " e%" PRId64, file->events);
    if (file->lumi_block != DATA_UNKNOWN)
        g_string_append_printf(text, " l%" PRId64, file->lumi_block);
    for (size_t i = 0; i < file->replicas->len; i++)
        g_string_append_printf(text, " %s:%s", data_file_replica(file, i)->machine,
                               data_file_replica(file, i)->path);
    return g_string_free(text, false);
}

void assert_place(const struct catalogue *catalogue, const char *machine, const char *expected)
{
    g_autofree char *rack = catalogue_place(catalogue, LOCALITY_MACHINE, machine);
    g_autofree char *group = rack ? catalogue_place(catalogue, LOCALITY_RACK, rack) : NULL;
    g_autofree char *found = g_strdup_printf("%s/%s", rack ? rack : "-", group ? group : "-");
    g_assert_cmpstr(found, ==, expected);
}
