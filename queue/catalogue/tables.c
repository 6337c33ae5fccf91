#include "queue/catalogue/tables.h"

#include "common/config/text.h"
#include "queue/records.h"

enum {
    STEP_FILES = 4000,
    STEP_BYTES = 1 << 20,
};

G_STATIC_ASSERT(sizeof(uint64_t) + DATA_NAME_LIMIT_BYTES < STORE_KEY_LIMIT_BYTES);

static const struct shelf PROGRESS_SHELF = {.table = STORE_PROGRESS};
static const char PROGRESS_NAME[] = "catalogue";

struct tables *tables_create(struct store *store)
{
    struct tables *tables = g_new0(struct tables, 1);
    tables->store = store;
    tables->step_bytes = STEP_BYTES;
    tables->writes = batch_create();
    tables->totals = g_tree_new_full(text_compare_keys, NULL, g_free, g_free);
    return tables;
}

void tables_destroy(struct tables *tables)
{
    batch_destroy(tables->writes);
    g_tree_unref(tables->totals);
    g_free(tables);
}

/* ---- Values: numbers and texts, one after another ---- */

static void pack_number(GString *out, uint64_t number)
{
    uint64_t big_endian = GUINT64_TO_BE(number);
    g_string_append_len(out, (const char *)&big_endian, sizeof big_endian);
}

static void pack_text(GString *out, const char *text)
{
    g_string_append_len(out, text, (gssize)strlen(text) + 1);
}

struct unpacker {
    struct span rest;
    bool damaged;
};

static const char *take(struct unpacker *in, size_t length)
{
    in->damaged |= length > in->rest.length;
    if (in->damaged)
        return NULL;
    const char *start = in->rest.bytes;
    in->rest = (struct span){start + length, in->rest.length - length};
    return start;
}

static int64_t unpack_number(struct unpacker *in)
{
    const char *bytes = take(in, sizeof(uint64_t));
    return bytes ? (int64_t)key_number((struct span){bytes, sizeof(uint64_t)}) : 0;
}

static const char *unpack_text(struct unpacker *in)
{
    const char *text = take(in, strnlen(in->rest.bytes, in->rest.length) + 1);
    return text ? text : "";
}

void data_file_pack(const struct data_file *file, GString *out)
{
    pack_number(out, file->bytes);
    pack_number(out, file->events);
    pack_number(out, file->lumi_block);
    pack_text(out, file->dataset);
    for (size_t i = 0; i < file->replicas->len; i++) {
        const struct replica *replica = data_file_replica(file, i);
        pack_text(out, replica->machine);
        pack_text(out, replica->path);
        pack_text(out, replica->source);
    }
}

struct data_file *data_file_unpack(const char *name, struct span packed)
{
    struct unpacker in = {.rest = packed};
    OWNED(data_file) *file = data_file_create(name);
    file->bytes = unpack_number(&in);
    file->events = unpack_number(&in);
    file->lumi_block = unpack_number(&in);
    g_free(file->dataset);
    file->dataset = g_strdup(unpack_text(&in));
    while (in.rest.length > 0 && !in.damaged) {
        const char *machine = unpack_text(&in);
        const char *path = unpack_text(&in);
        data_file_add_replica(file, machine, path, unpack_text(&in));
    }
    return in.damaged ? NULL : g_steal_pointer(&file);
}

/* ---- Keys ---- */

/* FNV-1a, made odd so as not to be 0. Two names of full length would not fit in one key. */
static uint64_t number_for(const char *name)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *name; name++)
        hash = (hash ^ (uint8_t)*name) * UINT64_C(0x100000001b3);
    return hash | 1;
}

struct shelf members_shelf(const char *dataset)
{
    return (struct shelf){STORE_MEMBERS, number_for(dataset)};
}

struct shelf harvest_shelf(const char *machine)
{
    return (struct shelf){STORE_HARVESTS, number_for(machine)};
}

struct shelf places_shelf(enum locality level)
{
    return (struct shelf){STORE_PLACES, level + 1};
}

struct shelf staged_shelf(uint64_t import)
{
    return (struct shelf){STORE_STAGED, import};
}

/* A name that is too long is cut just past the limit, where it matches no other. */
static struct span key_on(struct shelf shelf, const char *name, struct key *key)
{
    key->length = 0;
    if (shelf.number)
        key_append_number(key, shelf.number);
    size_t length = strnlen(name, DATA_NAME_LIMIT_BYTES + 1);
    memcpy(key->bytes + key->length, name, length);
    key->length += length;
    return key_span(key);
}

/* ---- Reading ---- */

struct walk {
    struct tables *tables;
    struct shelf shelf;
    const char *only;                                         /* the one name wanted, or NULL */
    bool (*visit)(struct walk *walk, struct unpacker *value); /* false to stop */
    void *result;
    char name[STORE_KEY_LIMIT_BYTES + 1]; /* of what is being visited */
};

static bool visit_entry(void *arg, struct span key, struct span value)
{
    struct walk *walk = arg;
    struct unpacker name = {.rest = key}, in = {.rest = value};
    if (walk->shelf.number && (uint64_t)unpack_number(&name) != walk->shelf.number)
        return false;
    memcpy(walk->name, name.rest.bytes, name.rest.length);
    walk->name[name.rest.length] = '\0';
    if (walk->only && !g_str_equal(walk->name, walk->only))
        return false;
    bool goes_on = walk->visit(walk, &in);
    if (in.damaged)
        error_set(&walk->tables->fault, "the catalogue's record of %s is damaged", walk->name);
    walk->tables->failed |= in.damaged;
    return goes_on && !in.damaged;
}

static void scan(struct tables *tables, struct store_scan scan)
{
    tables->failed |= !tables->store->scan(tables->store, &scan, &tables->fault);
}

static void walk_from(struct walk *walk, const char *from)
{
    struct key key;
    scan(walk->tables, (struct store_scan){walk->shelf.table, key_on(walk->shelf, from, &key),
                                           .visit = visit_entry, .arg = walk});
}

static void look_up(struct tables *tables, struct shelf shelf, const char *name,
                    bool (*read)(struct walk *walk, struct unpacker *value), void *result)
{
    walk_from(&(struct walk){tables, shelf, name, read, .result = result}, name);
}

struct some_names {
    GPtrArray *names;
    size_t most;
};

static bool gather_name(struct walk *walk, UNUSED struct unpacker *value)
{
    struct some_names *some = walk->result;
    g_ptr_array_add(some->names, g_strdup(walk->name));
    return some->names->len < some->most;
}

GPtrArray *tables_names(struct tables *tables, struct shelf shelf, const char *from, size_t most)
{
    struct some_names some = {g_ptr_array_new_with_free_func(g_free), most};
    walk_from(&(struct walk){tables, shelf, .visit = gather_name, .result = &some}, from);
    return some.names;
}

struct some_files {
    GPtrArray *files;
    size_t bytes;
    char *next;
};

static bool gather_file(struct walk *walk, struct unpacker *value)
{
    struct some_files *some = walk->result;
    if (some->files->len == STEP_FILES || some->bytes >= walk->tables->step_bytes) {
        some->next = g_strdup(walk->name);
        return false;
    }
    struct data_file *file = data_file_unpack(walk->name, value->rest);
    if (file)
        g_ptr_array_add(some->files, file);
    value->damaged = !file;
    some->bytes += value->rest.length;
    return true;
}

GPtrArray *tables_files(struct tables *tables, struct shelf shelf, const char *from, char **next)
{
    struct some_files some = {.files = data_file_array_create()};
    walk_from(&(struct walk){tables, shelf, .visit = gather_file, .result = &some}, from);
    *next = some.next;
    return some.files;
}

static bool read_file(struct walk *walk, struct unpacker *value)
{
    struct data_file **file = walk->result;
    *file = data_file_unpack(walk->name, value->rest);
    value->damaged = !*file;
    walk->tables->fetched_bytes += value->rest.length;
    return false;
}

struct data_file *tables_file(struct tables *tables, struct shelf shelf, const char *name)
{
    struct data_file *file = NULL;
    look_up(tables, shelf, name, read_file, &file);
    return file;
}

bool tables_step_is_full(const struct tables *tables)
{
    return tables->fetched_bytes >= tables->step_bytes;
}

static bool read_text(struct walk *walk, struct unpacker *value)
{
    *(char **)walk->result = g_strndup(value->rest.bytes, value->rest.length);
    return false;
}

char *tables_text(struct tables *tables, struct shelf shelf, const char *name)
{
    char *text = NULL;
    look_up(tables, shelf, name, read_text, &text);
    return text;
}

static bool is_placed(struct tables *tables, enum locality level, const char *name)
{
    g_autofree char *place = tables_text(tables, places_shelf(level), name);
    return place != NULL;
}

/* Of the one placed machine that `host` is short for. */
static char *full_name(struct tables *tables, const char *host)
{
    g_autofree char *start = g_strconcat(host, ".", NULL);
    g_autoptr(GPtrArray) names = tables_names(tables, places_shelf(LOCALITY_MACHINE), start, 2);
    while (names->len > 0 && !g_str_has_prefix(names->pdata[names->len - 1], start))
        g_ptr_array_remove_index(names, names->len - 1);
    return names->len == 1 ? g_ptr_array_steal_index(names, 0) : NULL;
}

char *tables_placed_name(struct tables *tables, enum locality level, const char *name)
{
    g_autofree char *folded = g_ascii_strdown(name, -1);
    if (is_placed(tables, level, folded))
        return g_steal_pointer(&folded);
    if (level != LOCALITY_MACHINE)
        return NULL;
    char *domain = strchr(folded, '.');
    if (!domain)
        return full_name(tables, folded);
    *domain = '\0';
    return is_placed(tables, level, folded) ? g_steal_pointer(&folded) : NULL;
}

static bool read_totals(struct walk *walk, struct unpacker *value)
{
    struct dataset_totals *totals = walk->result;
    totals->files = unpack_number(value);
    totals->bytes = unpack_number(value);
    return false;
}

struct dataset_totals tables_dataset(struct tables *tables, const char *name)
{
    struct dataset_totals totals = {0};
    look_up(tables, DATASETS_SHELF, name, read_totals, &totals);
    return totals;
}

static bool read_progress(struct walk *walk, struct unpacker *value)
{
    struct progress *progress = walk->result;
    progress->step = unpack_number(value);
    progress->merging = unpack_number(value);
    progress->replaces = unpack_number(value);
    g_strlcpy(progress->source, unpack_text(value), sizeof progress->source);
    g_strlcpy(progress->next, unpack_text(value), sizeof progress->next);
    return false;
}

struct progress tables_progress(struct tables *tables)
{
    struct progress progress = {0};
    look_up(tables, PROGRESS_SHELF, PROGRESS_NAME, read_progress, &progress);
    return progress;
}

static bool read_shelf_number(void *number, struct span key, UNUSED struct span value)
{
    *(uint64_t *)number = unpack_number(&(struct unpacker){.rest = key});
    return false;
}

uint64_t tables_first_staged(struct tables *tables, uint64_t least)
{
    struct key from;
    uint64_t number = 0;
    key_of_number(&from, least);
    scan(tables, (struct store_scan){STORE_STAGED, key_span(&from), .visit = read_shelf_number,
                                     .arg = &number});
    return number;
}

/* ---- Writing ---- */

static void put(struct tables *tables, struct shelf shelf, const char *name, const char *bytes,
                size_t length)
{
    struct key key;
    batch_put(tables->writes, shelf.table, key_on(shelf, name, &key), (struct span){bytes, length});
}

static GString *packed_or_empty(const struct data_file *file)
{
    GString *packed = g_string_sized_new(255);
    if (file)
        data_file_pack(file, packed);
    return packed;
}

void tables_put_file(struct tables *tables, struct shelf shelf, const struct data_file *file)
{
    g_autoptr(GString) packed = packed_or_empty(file);
    put(tables, shelf, file->name, packed->str, packed->len);
}

void tables_put_text(struct tables *tables, struct shelf shelf, const char *name, const char *text)
{
    put(tables, shelf, name, text, strlen(text));
}

void tables_delete(struct tables *tables, struct shelf shelf, const char *name)
{
    struct key key;
    batch_delete(tables->writes, shelf.table, key_on(shelf, name, &key));
}

/* Unsigned, so that a sum that overflows comes right again when files leave. */
static void count_in_dataset(struct tables *tables, const struct data_file *file, int sign)
{
    if (!file || !*file->dataset)
        return;
    struct dataset_totals *totals = g_tree_lookup(tables->totals, file->dataset);
    if (!totals) {
        totals = g_new(struct dataset_totals, 1);
        *totals = tables_dataset(tables, file->dataset);
        g_tree_insert(tables->totals, g_strdup(file->dataset), totals);
    }
    totals->files += sign;
    totals->bytes = (int64_t)((uint64_t)totals->bytes + (uint64_t)(sign * file->bytes));
}

static void move_between_datasets(struct tables *tables, const struct data_file *was,
                                  const struct data_file *now)
{
    count_in_dataset(tables, was, -1);
    count_in_dataset(tables, now, +1);
    if (was && now && g_str_equal(was->dataset, now->dataset))
        return;
    if (was && *was->dataset)
        tables_delete(tables, members_shelf(was->dataset), was->name);
    if (now && *now->dataset)
        tables_put_text(tables, members_shelf(now->dataset), now->name, "");
}

void tables_update(struct tables *tables, const struct data_file *was, const struct data_file *now,
                   struct catalogue_outcome *counts)
{
    if (now && now->replicas->len == 0)
        now = NULL;
    g_autoptr(GString) before = packed_or_empty(was), after = packed_or_empty(now);
    if (g_string_equal(before, after))
        return;
    if (now)
        put(tables, FILES_SHELF, now->name, after->str, after->len);
    else if (was)
        tables_delete(tables, FILES_SHELF, was->name);
    move_between_datasets(tables, was, now);
    counts->added += !was;
    counts->changed += was && now;
    counts->removed += !now;
}

static gboolean write_totals(void *name, void *value, void *tables)
{
    const struct dataset_totals *totals = value;
    g_autoptr(GString) packed = g_string_new(NULL);
    pack_number(packed, totals->files);
    pack_number(packed, totals->bytes);
    if (totals->files > 0)
        put(tables, DATASETS_SHELF, name, packed->str, packed->len);
    else
        tables_delete(tables, DATASETS_SHELF, name);
    return false;
}

void tables_end_step(struct tables *tables, const struct progress *progress)
{
    g_tree_foreach(tables->totals, write_totals, tables);
    g_tree_remove_all(tables->totals);
    g_autoptr(GString) packed = g_string_new(NULL);
    pack_number(packed, progress->step);
    pack_number(packed, progress->merging);
    pack_number(packed, progress->replaces);
    pack_text(packed, progress->source);
    pack_text(packed, progress->next);
    put(tables, PROGRESS_SHELF, PROGRESS_NAME, packed->str, packed->len);
}
