#include "queue/catalogue/replicas.h"

bool replica_is_harvested(const struct replica *replica)
{
    return g_str_equal(replica->source, HARVEST_SOURCE);
}

static int compare(const struct replica *replica, const char *machine, const char *source)
{
    int order = strcmp(replica->machine, machine);
    return order ? order : strcmp(replica->source, source);
}

/* Where that replica is, or belongs. */
static bool locate(const struct data_file *file, const char *machine, const char *source,
                   size_t *index)
{
    size_t low = 0, high = file->replicas->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare(data_file_replica(file, middle), machine, source) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *index = low;
    return low < file->replicas->len && compare(data_file_replica(file, low), machine, source) == 0;
}

static void set_text(char **field, const char *text)
{
    g_free(*field);
    *field = g_strdup(text);
}

/* An empty path leaves one that is known. */
static void put(struct data_file *file, const char *machine, const char *path, const char *source)
{
    size_t index;
    if (!locate(file, machine, source, &index)) {
        struct replica replica = {g_strdup(machine), g_strdup(path), g_strdup(source)};
        g_array_insert_val(file->replicas, index, replica);
    } else if (*path) {
        set_text(&data_file_replica(file, index)->path, path);
    }
}

static bool has_source(const struct data_file *file, const char *source)
{
    for (size_t i = 0; i < file->replicas->len; i++)
        if (g_str_equal(data_file_replica(file, i)->source, source))
            return true;
    return false;
}

static void keep_known_to(struct data_file *file, const char *source)
{
    if (!has_source(file, source))
        put(file, "", "", source);
}

static void take_listing(struct data_file *file, const struct data_file *listed, const char *source)
{
    file->bytes = listed->bytes;
    if (*listed->dataset)
        set_text(&file->dataset, listed->dataset);
    if (listed->events != DATA_UNKNOWN)
        file->events = listed->events;
    if (listed->lumi_block != DATA_UNKNOWN)
        file->lumi_block = listed->lumi_block;
    size_t nowhere;
    if (locate(file, "", source, &nowhere))
        g_array_remove_index(file->replicas, nowhere);
    for (size_t i = 0; i < listed->replicas->len; i++)
        put(file, data_file_replica(listed, i)->machine, data_file_replica(listed, i)->path,
            source);
    keep_known_to(file, source);
}

struct data_file *replicas_after_import(const struct data_file *known,
                                        const struct data_file *listed, const char *source,
                                        bool replaces)
{
    struct data_file *file = known ? data_file_copy(known) : data_file_create(listed->name);
    for (size_t i = file->replicas->len; replaces && i-- > 0;)
        if (g_str_equal(data_file_replica(file, i)->source, source))
            g_array_remove_index(file->replicas, i);
    if (listed)
        take_listing(file, listed, source);
    return file;
}

void replicas_harvest(struct data_file *file, const char *machine, const char *path)
{
    put(file, machine, path, HARVEST_SOURCE);
}

/* The source of a listed replica still knows the file, so its dataset and counts stay. */
static void drop_on(struct data_file *file, const char *machine, const char *path_or_null)
{
    g_autoptr(GPtrArray) sources = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = file->replicas->len; i-- > 0;) {
        struct replica *replica = data_file_replica(file, i);
        if (!is_same_host(replica->machine, machine) ||
            (path_or_null && !g_str_equal(replica->path, path_or_null)))
            continue;
        if (!replica_is_harvested(replica))
            g_ptr_array_add(sources, g_steal_pointer(&replica->source));
        g_array_remove_index(file->replicas, i);
    }
    for (size_t i = 0; i < sources->len; i++)
        keep_known_to(file, sources->pdata[i]);
}

void replicas_vanish(struct data_file *file, const char *machine)
{
    size_t index;
    if (!locate(file, machine, HARVEST_SOURCE, &index))
        return;
    g_autofree char *path = g_strdup(data_file_replica(file, index)->path);
    drop_on(file, machine, path);
}

void replicas_unlist(struct data_file *file, const char *machine)
{
    drop_on(file, machine, NULL);
}

static int merit(const struct replica *replica)
{
    return replica_is_harvested(replica) ? 2 : *replica->path != '\0';
}

/* In the order of strcmp(), "n1-b" would come between "n1" and "n1.example.org". */
static int compare_hosts(const void *left, const void *right)
{
    const char *a = ((const struct replica *)left)->machine;
    const char *b = ((const struct replica *)right)->machine;
    for (; *a && *a == *b; b++)
        a++;
    return (*a == '.' ? 1 : 2 * (uint8_t)*a) - (*b == '.' ? 1 : 2 * (uint8_t)*b);
}

void replicas_condense(struct data_file *file)
{
    g_array_sort(file->replicas, compare_hosts);
    while (file->replicas->len > 0 && !*data_file_replica(file, 0)->machine)
        g_array_remove_index(file->replicas, 0);
    for (size_t i = 1; i < file->replicas->len;) {
        const struct replica *a = data_file_replica(file, i - 1), *b = data_file_replica(file, i);
        if (is_same_host(a->machine, b->machine))
            g_array_remove_index(file->replicas, merit(b) > merit(a) ? i - 1 : i);
        else
            i++;
    }
}
