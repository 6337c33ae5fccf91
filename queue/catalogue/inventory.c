#include "queue/catalogue/inventory.h"

#include <inttypes.h>

#include "common/config/text.h"
#include "queue/catalogue/sheet.h"
#include "queue/catalogue/sorter.h"

enum {
    PART_BYTES = 1 << 20,
    SORT_MEMORY_BYTES = 32 << 20,
};

struct place_row {
    char *name;
    char *within;
    struct origin at;
};

struct inventory {
    GStringChunk *texts; /* the names of listings and places */
    struct sorter *sorter;
    GTree *places[LOCALITY_RACK + 1]; /* struct place_row, by name in any case */
    uint64_t listed_bytes;            /* since the listing began, or had a total */
    bool lists_files;
    bool has_begun; /* to hand out parts */
    struct sorted_row next;
};

struct inventory *inventory_create(void)
{
    struct inventory *inventory = g_new0(struct inventory, 1);
    inventory->texts = g_string_chunk_new(4096);
    inventory->sorter = sorter_create(SORT_MEMORY_BYTES);
    for (size_t i = 0; i < G_N_ELEMENTS(inventory->places); i++)
        inventory->places[i] = g_tree_new_full(text_compare_folded_keys, NULL, NULL, g_free);
    return inventory;
}

void inventory_destroy(struct inventory *inventory)
{
    if (!inventory)
        return;
    data_file_destroy(inventory->next.file);
    for (size_t i = 0; i < G_N_ELEMENTS(inventory->places); i++)
        g_tree_unref(inventory->places[i]);
    sorter_destroy(inventory->sorter);
    g_string_chunk_free(inventory->texts);
    g_free(inventory);
}

/* "b.csv:9: f.root has the size 2 here, but 1 at a.csv:4" */
static bool contradiction(struct error *err, const char *subject, const char *what,
                          const char *here, struct origin at, const char *there,
                          struct origin earlier)
{
    return error_at(err, at, "%s has %s %s here, but %s at %s:%d", subject, what, here, there,
                    earlier.file, earlier.line);
}

/* The row that placed it, or a machine's namesake with or without a domain. */
static const struct place_row *earlier_place(const struct inventory *inventory, enum locality level,
                                             const char *name)
{
    GTree *places = inventory->places[level];
    const struct place_row *row = g_tree_lookup(places, name);
    if (row || level != LOCALITY_MACHINE)
        return row;
    const char *domain = strchr(name, '.');
    g_autofree char *other = domain ? g_strndup(name, domain - name) : g_strconcat(name, ".", NULL);
    GTreeNode *node = g_tree_lower_bound(places, other);
    return node && is_same_host(g_tree_node_key(node), name) ? g_tree_node_value(node) : NULL;
}

static bool add_place(struct inventory *inventory, enum locality level, const char *name,
                      const char *within, struct origin at, struct error *err)
{
    if (!*name || !*within)
        return true;
    const struct place_row *earlier = earlier_place(inventory, level, name);
    if (earlier && !text_same(earlier->within, within))
        return contradiction(err, name, level == LOCALITY_RACK ? "the rack group" : "the rack",
                             within, at, earlier->within, earlier->at);
    if (earlier && strlen(earlier->name) >= strlen(name))
        return true;
    if (earlier)
        g_tree_remove(inventory->places[level], earlier->name); /* for the name with a domain */
    if (g_tree_nnodes(inventory->places[LOCALITY_MACHINE]) +
            g_tree_nnodes(inventory->places[LOCALITY_RACK]) ==
        DATA_SITING_LIMIT)
        return error_at(err, at, "one import may place at most %d machines and racks",
                        DATA_SITING_LIMIT);
    struct place_row row = {g_string_chunk_insert(inventory->texts, name),
                            g_string_chunk_insert_const(inventory->texts, within), at};
    g_tree_insert(inventory->places[level], row.name, g_memdup2(&row, sizeof row));
    return true;
}

bool inventory_add(struct inventory *inventory, const struct listed_row *row, struct error *err)
{
    const char *const *cell = row->cells;
    OWNED(data_file) *file = NULL;
    if (!listed_row_read(row, &file, err))
        return false;
    inventory->lists_files |= file != NULL;
    inventory->listed_bytes += file ? file->bytes : 0;
    return add_place(inventory, LOCALITY_MACHINE, cell[COLUMN_MACHINE], cell[COLUMN_RACK], row->at,
                     err) &&
           add_place(inventory, LOCALITY_RACK, cell[COLUMN_RACK], cell[COLUMN_RACK_GROUP], row->at,
                     err) &&
           (!file || sorter_add(inventory->sorter, (struct sorted_row){file, row->at}, err));
}

static bool add_row(void *arg, const struct listed_row *row, struct error *err)
{
    struct inventory *inventory = arg;
    if (listed_row_is_total(row)) {
        uint64_t bytes = inventory->listed_bytes;
        inventory->listed_bytes = 0;
        return listed_row_check_total(row, bytes, err);
    }
    return inventory_add(inventory, row, err);
}

bool inventory_read(struct inventory *inventory, const char *path, struct error *err)
{
    bool is_stdin = g_str_equal(path, "-");
    const char *name = g_string_chunk_insert(inventory->texts, is_stdin ? "stdin" : path);
    FILE *stream = is_stdin ? stdin : fopen(path, "re");
    if (!stream)
        return error_errno(err, "cannot read %s", path);
    struct header header;
    inventory->listed_bytes = 0;
    bool read = sheet_read(stream, name, &header, add_row, inventory, err);
    inventory->lists_files |= read && header_has(&header, COLUMN_FILE);
    if (!is_stdin)
        fclose(stream);
    return read;
}

bool inventory_lists_files(const struct inventory *inventory)
{
    return inventory->lists_files;
}

/* One file's rows, as they are put together. Each fact remembers the row that gave it. */
struct assembly {
    struct data_file *file;
    struct origin bytes_at, events_at, lumi_block_at, dataset_at;
    GArray *paths_at;
    struct origin at; /* of the row in hand */
    struct error *err;
};

static bool join_number(struct assembly *assembly, const char *what, int64_t number, int64_t *known,
                        struct origin *known_at)
{
    if (*known == DATA_UNKNOWN) {
        *known = number;
        *known_at = assembly->at;
    }
    if (number == DATA_UNKNOWN || number == *known)
        return true;
    g_autofree char *here = g_strdup_printf("%" PRId64, number);
    g_autofree char *there = g_strdup_printf("%" PRId64, *known);
    return contradiction(assembly->err, assembly->file->name, what, here, assembly->at, there,
                         *known_at);
}

static bool join_text(struct assembly *assembly, const char *what, const char *text, char **known,
                      struct origin *known_at)
{
    if (!**known) {
        g_free(*known);
        *known = g_strdup(text);
        *known_at = assembly->at;
    }
    return !*text || g_str_equal(text, *known) ||
           contradiction(assembly->err, assembly->file->name, what, text, assembly->at, *known,
                         *known_at);
}

static bool join_replica(struct assembly *assembly, const struct replica *replica)
{
    struct data_file *file = assembly->file;
    for (size_t i = 0; i < file->replicas->len; i++)
        if (g_str_equal(data_file_replica(file, i)->machine, replica->machine))
            return join_text(assembly, "on the same machine the path", replica->path,
                             &data_file_replica(file, i)->path,
                             &g_array_index(assembly->paths_at, struct origin, i));
    if (file->replicas->len == INVENTORY_REPLICA_LIMIT)
        return error_at(assembly->err, assembly->at, "%s is listed on more than %d machines",
                        file->name, INVENTORY_REPLICA_LIMIT);
    data_file_add_replica(file, replica->machine, replica->path, "");
    g_array_append_val(assembly->paths_at, assembly->at);
    return true;
}

static bool join_row(struct assembly *assembly, struct sorted_row row)
{
    struct data_file *file = assembly->file;
    assembly->at = row.at;
    return join_number(assembly, "the size", row.file->bytes, &file->bytes, &assembly->bytes_at) &&
           join_number(assembly, "the event count", row.file->events, &file->events,
                       &assembly->events_at) &&
           join_number(assembly, "the luminosity block", row.file->lumi_block, &file->lumi_block,
                       &assembly->lumi_block_at) &&
           join_text(assembly, "the dataset", row.file->dataset, &file->dataset,
                     &assembly->dataset_at) &&
           (row.file->replicas->len == 0 || join_replica(assembly, data_file_replica(row.file, 0)));
}

static bool advance(struct inventory *inventory, struct error *err)
{
    g_clear_pointer(&inventory->next.file, data_file_destroy);
    inventory->has_begun = true;
    return sorter_next(inventory->sorter, &inventory->next, err);
}

/* NULL on failure. */
static struct data_file *next_file(struct inventory *inventory, struct error *err)
{
    OWNED(data_file) *file = data_file_create(inventory->next.file->name);
    g_autoptr(GArray) paths_at = g_array_new(false, false, sizeof(struct origin));
    struct assembly assembly = {file, .paths_at = paths_at, .err = err};
    file->bytes = DATA_UNKNOWN;
    while (inventory->next.file && g_str_equal(inventory->next.file->name, file->name))
        if (!join_row(&assembly, inventory->next) || !advance(inventory, err))
            return NULL;
    return g_steal_pointer(&file);
}

static size_t text_bytes(const struct data_file *file)
{
    size_t bytes = strlen(file->name) + strlen(file->dataset);
    for (size_t i = 0; i < file->replicas->len; i++)
        bytes +=
            strlen(data_file_replica(file, i)->machine) + strlen(data_file_replica(file, i)->path);
    return bytes;
}

static void list_places(const struct inventory *inventory, GArray *sitings)
{
    for (enum locality level = 0; level < G_N_ELEMENTS(inventory->places); level++) {
        for (GTreeNode *node = g_tree_node_first(inventory->places[level]); node;
             node = g_tree_node_next(node)) {
            const struct place_row *row = g_tree_node_value(node);
            struct siting siting = {level, g_strdup(row->name), g_strdup(row->within)};
            g_array_append_val(sitings, siting);
        }
    }
}

bool inventory_next_part(struct inventory *inventory, const char *source, struct message *part,
                         struct error *err)
{
    g_autoptr(GPtrArray) files = data_file_array_create();
    *part = (struct message){0};
    if (!inventory->has_begun && !advance(inventory, err))
        return false;
    for (size_t bytes = 0;
         inventory->next.file && files->len < DATA_BATCH_LIMIT && bytes < PART_BYTES;) {
        struct data_file *file = next_file(inventory, err);
        if (!file)
            return false;
        g_ptr_array_add(files, file);
        bytes += text_bytes(file);
    }
    *part = (struct message){
        .kind = MESSAGE_IMPORT,
        .import = {g_steal_pointer(&files), g_strdup(source), .last = !inventory->next.file,
                   .sitings = siting_array_create()},
    };
    if (part->import.last)
        list_places(inventory, part->import.sitings);
    return true;
}
