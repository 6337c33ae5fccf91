#include "startd/core/shelf.h"

#include "common/config/text.h"
#include "common/instant.h"

enum {
    SWEEP_BUDGET_FILES = 2000,
    COMPLAINT_LIMIT = 20, /* of each kind, or a bad disk would flood the log */
};

struct file {
    int64_t bytes;
    uint32_t mark; /* of the last walk that found it */
    char name[];
};

/* A path that the last walk could not read. */
struct blind_spot {
    int64_t since_ms;
    uint32_t mark;
};

struct shelf {
    const struct startd_settings *settings;
    const struct data_dir_settings *directory;
    struct shelf_listener listener;
    struct notes notes;

    GTree *files;            /* by name. Unlike a hash table, it never stops to grow */
    GHashTable *blind_spots; /* by path */
    GHashTable *skipped;     /* the paths that have been complained of */
    enum shelf_knowledge knowledge;
    uint32_t mark;
    int64_t next_walk_ms; /* NEVER during one */
    int64_t give_up_ms;   /* on a walk that has fallen silent; or NEVER */
    char *swept_through;  /* a name; NULL unless a sweep is under way */
};

struct shelf *shelf_create(const struct startd_settings *settings, guint directory,
                           struct shelf_listener listener, struct notes notes)
{
    struct shelf *shelf = g_new(struct shelf, 1);
    *shelf = (struct shelf){
        .settings = settings,
        .directory = &g_array_index(settings->data_dirs, struct data_dir_settings, directory),
        .listener = listener,
        .notes = notes,
        .files = g_tree_new_full(text_compare_keys, NULL, NULL, g_free),
        .blind_spots = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .skipped = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .give_up_ms = NEVER,
    };
    return shelf;
}

void shelf_destroy(struct shelf *shelf)
{
    g_tree_unref(shelf->files);
    g_hash_table_unref(shelf->blind_spots);
    g_hash_table_unref(shelf->skipped);
    g_free(shelf->swept_through);
    g_free(shelf);
}

static const char *path_below(const struct shelf *shelf, const char *name)
{
    return name + strlen(shelf->directory->prefix);
}

static char *whole_path(const struct shelf *shelf, const char *path)
{
    return g_build_filename(shelf->directory->path, path, NULL);
}

/* `ordinal` counts the complaints of this kind, from 1. */
static void complain(const struct shelf *shelf, guint ordinal, const char *verb, const char *path,
                     const char *cause)
{
    if (ordinal > COMPLAINT_LIMIT)
        return;
    g_autofree char *whole = whole_path(shelf, path);
    note(&shelf->notes, LOG_LEVEL_WARNING, "the harvest %s %s: %s%s", verb,
         g_strdelimit(whole, "\t\n\r", '?'), cause,
         ordinal == COMPLAINT_LIMIT ? "; more of the kind are not logged" : "");
}

/* Walking */

static void hear_walk(struct shelf *shelf, int64_t now_ms)
{
    shelf->give_up_ms = now_ms + shelf->settings->data_patience_ms;
}

static bool check_file(const struct shelf *shelf, const char *name, int64_t bytes,
                       struct error *err)
{
    g_autofree char *path = whole_path(shelf, path_below(shelf, name));
    if (strpbrk(path, "\t\n\r"))
        return error_set(err, "its path holds a tab or a line break");
    if (bytes < 0 || bytes > DATA_NUMBER_LIMIT)
        return error_set(err, "it is too large");
    return data_check_length("a name", name, DATA_NAME_LIMIT_BYTES, err) &&
           data_check_length("a path", path, DATA_PATH_LIMIT_BYTES, err);
}

static void skip(struct shelf *shelf, const char *path, const char *cause)
{
    guint ordinal = g_hash_table_size(shelf->skipped) + 1;
    if (ordinal <= COMPLAINT_LIMIT && g_hash_table_add(shelf->skipped, g_strdup(path)))
        complain(shelf, ordinal, "skips", path, cause);
}

static struct file *add_file(struct shelf *shelf, const char *name)
{
    size_t size = strlen(name) + 1;
    struct file *file = g_malloc(sizeof *file + size);
    memcpy(file->name, name, size);
    g_tree_insert(shelf->files, file->name, file);
    return file;
}

void shelf_found(struct shelf *shelf, const char *path, int64_t bytes, int64_t now_ms)
{
    hear_walk(shelf, now_ms);
    g_autofree char *name = g_strconcat(shelf->directory->prefix, path, NULL);
    struct file *file = g_tree_lookup(shelf->files, name);
    if (!file || file->bytes != bytes) {
        struct error err;
        if (!check_file(shelf, name, bytes, &err)) {
            skip(shelf, path, err.cause);
            return;
        }
        file = file ? file : add_file(shelf, name);
        file->bytes = bytes;
        shelf->listener.changed(shelf->listener.arg, name);
    }
    file->mark = shelf->mark;
}

void shelf_unreadable(struct shelf *shelf, const char *path, const char *cause, int64_t now_ms)
{
    hear_walk(shelf, now_ms);
    struct blind_spot *spot = g_hash_table_lookup(shelf->blind_spots, path);
    if (!spot) {
        spot = g_new(struct blind_spot, 1);
        spot->since_ms = now_ms;
        g_hash_table_insert(shelf->blind_spots, g_strdup(path), spot);
        complain(shelf, g_hash_table_size(shelf->blind_spots), "cannot read", path, cause);
    }
    spot->mark = shelf->mark;
}

/* Sweeping */

static bool may_come_back(const struct shelf *shelf, const struct blind_spot *spot, int64_t now_ms)
{
    return spot && spot->mark == shelf->mark &&
           now_ms - spot->since_ms < shelf->settings->data_patience_ms;
}

/* Drops the spots that the walk has got past, and says whether any of the rest may come back. */
static bool review_blind_spots(struct shelf *shelf, int64_t now_ms)
{
    bool hopeful = false;
    GHashTableIter spots;
    g_hash_table_iter_init(&spots, shelf->blind_spots);
    for (void *spot; g_hash_table_iter_next(&spots, NULL, &spot);) {
        hopeful |= may_come_back(shelf, spot, now_ms);
        if (((struct blind_spot *)spot)->mark != shelf->mark)
            g_hash_table_iter_remove(&spots);
    }
    return hopeful;
}

static void begin_sweep(struct shelf *shelf, int64_t now_ms)
{
    enum shelf_knowledge gained = review_blind_spots(shelf, now_ms) ? SHELF_PARTIAL : SHELF_WHOLE;
    shelf->knowledge = MAX(shelf->knowledge, gained);
    shelf->give_up_ms = NEVER;
    g_free(shelf->swept_through);
    shelf->swept_through = g_strdup("");
}

void shelf_walked(struct shelf *shelf, int64_t now_ms)
{
    shelf->next_walk_ms = now_ms + shelf->settings->data_interval_ms;
    begin_sweep(shelf, now_ms);
}

/* The walk is left to go on, since another would hang in the same place. */
static void give_up(struct shelf *shelf, int64_t now_ms)
{
    complain(shelf, 1, "drops the files of", "", "the disk does not answer");
    shelf->mark++;
    begin_sweep(shelf, now_ms);
}

static bool is_out_of_sight(const struct shelf *shelf, const struct file *file, int64_t now_ms)
{
    g_autofree char *path = g_strdup(path_below(shelf, file->name));
    while (!may_come_back(shelf, g_hash_table_lookup(shelf->blind_spots, path), now_ms)) {
        if (!*path)
            return false;
        char *slash = strrchr(path, '/');
        *(slash ? slash : path) = '\0';
    }
    return true;
}

static void sweep(struct shelf *shelf, int64_t now_ms)
{
    g_autoptr(GPtrArray) gone = g_ptr_array_new();
    GTreeNode *node = g_tree_upper_bound(shelf->files, shelf->swept_through);
    const struct file *file = NULL;
    for (int i = 0; node && i < SWEEP_BUDGET_FILES; i++, node = g_tree_node_next(node)) {
        file = g_tree_node_value(node);
        if (file->mark != shelf->mark && !is_out_of_sight(shelf, file, now_ms))
            g_ptr_array_add(gone, (char *)file->name);
    }
    g_free(shelf->swept_through);
    shelf->swept_through = node ? g_strdup(file->name) : NULL;
    for (guint i = 0; i < gone->len; i++) {
        shelf->listener.changed(shelf->listener.arg, gone->pdata[i]);
        g_tree_remove(shelf->files, gone->pdata[i]);
    }
}

int64_t shelf_next_work_ms(const struct shelf *shelf)
{
    return shelf->swept_through ? 0 : MIN(shelf->next_walk_ms, shelf->give_up_ms);
}

bool shelf_work(struct shelf *shelf, int64_t now_ms)
{
    if (now_ms >= shelf->give_up_ms)
        give_up(shelf, now_ms);
    if (shelf->swept_through)
        sweep(shelf, now_ms);
    if (shelf->swept_through || now_ms < shelf->next_walk_ms)
        return false;
    shelf->mark++;
    shelf->next_walk_ms = NEVER;
    hear_walk(shelf, now_ms);
    return true;
}

/* Reading */

enum shelf_knowledge shelf_knowledge(const struct shelf *shelf)
{
    return shelf->knowledge;
}

bool shelf_describe(const struct shelf *shelf, struct harvested_file *file)
{
    const struct file *found = g_tree_lookup(shelf->files, file->name);
    if (!found)
        return false;
    file->path = whole_path(shelf, path_below(shelf, found->name));
    file->bytes = found->bytes;
    return true;
}

const char *shelf_name_after(const struct shelf *shelf, const char *name)
{
    GTreeNode *node = g_tree_upper_bound(shelf->files, name);
    return node ? g_tree_node_key(node) : NULL;
}
