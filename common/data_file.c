#include "common/data_file.h"

static void replica_clear(void *doomed)
{
    struct replica *replica = doomed;
    g_free(replica->machine);
    g_free(replica->path);
    g_free(replica->source);
}

struct data_file *data_file_create(const char *name)
{
    struct data_file *file = g_new(struct data_file, 1);
    *file = (struct data_file){
        .name = g_strdup(name),
        .dataset = g_strdup(""),
        .events = DATA_UNKNOWN,
        .lumi_block = DATA_UNKNOWN,
        .replicas = g_array_new(false, false, sizeof(struct replica)),
    };
    g_array_set_clear_func(file->replicas, replica_clear);
    return file;
}

struct data_file *data_file_copy(const struct data_file *file)
{
    struct data_file *copy = data_file_create(file->name);
    g_free(copy->dataset);
    copy->dataset = g_strdup(file->dataset);
    copy->bytes = file->bytes;
    copy->events = file->events;
    copy->lumi_block = file->lumi_block;
    for (size_t i = 0; i < file->replicas->len; i++) {
        const struct replica *replica = data_file_replica(file, i);
        data_file_add_replica(copy, replica->machine, replica->path, replica->source);
    }
    return copy;
}

void data_file_destroy(struct data_file *file)
{
    if (!file)
        return;
    g_free(file->name);
    g_free(file->dataset);
    g_array_unref(file->replicas);
    g_free(file);
}

static void destroy_item(void *file)
{
    data_file_destroy(file);
}

GPtrArray *data_file_array_create(void)
{
    return g_ptr_array_new_with_free_func(destroy_item);
}

void data_file_add_replica(struct data_file *file, const char *machine, const char *path,
                           const char *source)
{
    struct replica replica = {g_ascii_strdown(machine, -1), g_strdup(path), g_strdup(source)};
    g_array_append_val(file->replicas, replica);
}

static void siting_clear(void *doomed)
{
    struct siting *siting = doomed;
    g_free(siting->name);
    g_free(siting->within);
}

GArray *siting_array_create(void)
{
    GArray *sitings = g_array_new(false, true, sizeof(struct siting));
    g_array_set_clear_func(sitings, siting_clear);
    return sitings;
}

bool is_same_host(const char *a, const char *b)
{
    size_t length = strcspn(a, ".");
    return length == strcspn(b, ".") && g_ascii_strncasecmp(a, b, length) == 0 &&
           (!a[length] || !b[length] || g_ascii_strcasecmp(a, b) == 0);
}

bool data_check_length(const char *what, const char *text, size_t limit_bytes, struct error *err)
{
    size_t length = strlen(text);
    return length <= limit_bytes || error_set(err, "%s of %zu bytes is too long: the limit is %zu",
                                              what, length, limit_bytes);
}
