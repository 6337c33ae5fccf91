#include "queue/store/lmdb_store.h"

#include <fcntl.h>
#include <lmdb.h>
#include <string.h>
#include <sys/statvfs.h>

#include "common/disk.h"
#include "queue/store/batch.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(MDB_env, mdb_env_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MDB_txn, mdb_txn_abort)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MDB_cursor, mdb_cursor_close)

/* The map grows on demand. Reserving terabytes instead would fail under the address space limit
 * that many login nodes set. */
struct lmdb_store {
    struct store reader;
    char *directory;
    MDB_env *env;
    MDB_dbi tables[STORE_TABLE_COUNT];
    GRWLock map_lock; /* growing moves the map, and LMDB does not wait for scans by itself */
    int map_fault;    /* why there is no map any more, after a failure to grow */
    bool lacked_room;
};

static const char *const table_names[STORE_TABLE_COUNT] = {
    [STORE_COUNTERS] = "counters", [STORE_CLUSTERS] = "clusters", [STORE_JOBS] = "jobs",
    [STORE_HISTORY] = "history",   [STORE_EVENTS] = "events",     [STORE_SUBMITTERS] = "submitters",
    [STORE_QUOTAS] = "quotas",     [STORE_DRAINS] = "drains",     [STORE_FILES] = "files",
    [STORE_DATASETS] = "datasets", [STORE_MEMBERS] = "members",   [STORE_HARVESTS] = "harvests",
    [STORE_PLACES] = "places",     [STORE_STAGED] = "staged",     [STORE_PROGRESS] = "progress",
    [STORE_LOCALITY] = "locality", [STORE_USAGE] = "usage",       [STORE_TASKS] = "tasks",
    [STORE_LEDGER] = "ledger",
};

/* In LMDB's unnamed table, beside the names of the others. Its value is a decimal number. */
static const char FORMAT_KEY[] = "croft-format";

/* LMDB has EIO for a short write too, which is how a disk that fills up usually shows. */
static const char *cause_of(int code)
{
    return code == EIO ? "the disk is full or faulty" : mdb_strerror(code);
}

static bool succeeded(const struct lmdb_store *store, int code, const char *verb, struct error *err)
{
    return code == MDB_SUCCESS || error_at(err, (struct origin){.file = store->directory},
                                           "cannot %s the queue: %s", verb, cause_of(code));
}

static MDB_val value_of(struct span span)
{
    return (MDB_val){.mv_size = span.length, .mv_data = (void *)span.bytes};
}

static struct span span_of(MDB_val value)
{
    return (struct span){value.mv_data, value.mv_size};
}

static int begin(struct lmdb_store *store, unsigned flags, MDB_txn **txn)
{
    return store->map_fault ? store->map_fault : mdb_txn_begin(store->env, NULL, flags, txn);
}

static int seek(MDB_cursor *cursor, const struct store_scan *scan, MDB_val *key, MDB_val *value)
{
    if (scan->from.length == 0)
        return mdb_cursor_get(cursor, key, value, scan->backwards ? MDB_LAST : MDB_FIRST);
    MDB_val from = *key = value_of(scan->from);
    int code = mdb_cursor_get(cursor, key, value, MDB_SET_RANGE);
    if (scan->backwards && code == MDB_NOTFOUND)
        return mdb_cursor_get(cursor, key, value, MDB_LAST);
    if (scan->backwards && !code &&
        mdb_cmp(mdb_cursor_txn(cursor), mdb_cursor_dbi(cursor), key, &from) > 0)
        return mdb_cursor_get(cursor, key, value, MDB_PREV);
    return code;
}

static int visit_entries(struct lmdb_store *store, const struct store_scan *scan)
{
    g_autoptr(MDB_txn) txn = NULL;
    g_autoptr(MDB_cursor) cursor = NULL;
    int code = begin(store, MDB_RDONLY, &txn);
    if (code || (code = mdb_cursor_open(txn, store->tables[scan->table], &cursor)))
        return code;
    MDB_val key, value;
    code = seek(cursor, scan, &key, &value);
    while (!code && scan->visit(scan->arg, span_of(key), span_of(value)))
        code = mdb_cursor_get(cursor, &key, &value, scan->backwards ? MDB_PREV : MDB_NEXT);
    return code == MDB_NOTFOUND ? MDB_SUCCESS : code;
}

static bool scan_table(struct store *reader, const struct store_scan *scan, struct error *err)
{
    struct lmdb_store *store = (struct lmdb_store *)reader;
    g_rw_lock_reader_lock(&store->map_lock);
    int code = visit_entries(store, scan);
    g_rw_lock_reader_unlock(&store->map_lock);
    return succeeded(store, code, "read", err);
}

static int apply(MDB_txn *txn, MDB_dbi table, const struct batch_cursor *write)
{
    MDB_val key = value_of(write->key), value = value_of(write->value);
    int code =
        write->deletes ? mdb_del(txn, table, &key, NULL) : mdb_put(txn, table, &key, &value, 0);
    return code == MDB_NOTFOUND ? MDB_SUCCESS : code;
}

static int try_commit(struct lmdb_store *store, const struct batch *batch)
{
    g_autoptr(MDB_txn) txn = NULL;
    int code = begin(store, 0, &txn);
    for (struct batch_cursor at = {.batch = batch}; !code && batch_next(&at);)
        code = apply(txn, store->tables[at.table], &at);
    return code ? code : mdb_txn_commit(g_steal_pointer(&txn));
}

static void grow_map(struct lmdb_store *store, size_t wanted_bytes)
{
    MDB_envinfo info;
    mdb_env_info(store->env, &info);
    size_t size = 2 * info.me_mapsize;
    while (size < info.me_mapsize + wanted_bytes)
        size *= 2;
    g_rw_lock_writer_lock(&store->map_lock);
    store->map_fault = mdb_env_set_mapsize(store->env, size);
    g_rw_lock_writer_unlock(&store->map_lock);
}

bool lmdb_store_commit(struct lmdb_store *store, const struct batch *batch, struct error *err)
{
    /* A backup that was killed would otherwise keep every page of its instant from reuse. */
    mdb_reader_check(store->env, NULL);
    int code;
    while ((code = try_commit(store, batch)) == MDB_MAP_FULL)
        grow_map(store, 2 * batch_size_bytes(batch));
    store->lacked_room = disk_lacks_room(code) || code == EIO;
    return succeeded(store, code, "write", err);
}

bool lmdb_store_lacked_room(const struct lmdb_store *store)
{
    return store->lacked_room;
}

static int measure_table(MDB_txn *txn, MDB_dbi table, struct table_usage *usage)
{
    MDB_stat stat = {0};
    int code = mdb_stat(txn, table, &stat);
    size_t pages = stat.ms_branch_pages + stat.ms_leaf_pages + stat.ms_overflow_pages;
    *usage = (struct table_usage){(int64_t)stat.ms_entries, (int64_t)(pages * stat.ms_psize)};
    return code;
}

/* The file is looked at before the tables, so that a commit in between cannot seem to add room. */
static int measure(struct lmdb_store *store, struct store_usage *usage)
{
    if (store->map_fault)
        return store->map_fault;
    MDB_envinfo file;
    MDB_stat top;
    int fd = -1;
    struct statvfs disk;
    mdb_env_info(store->env, &file);
    mdb_env_stat(store->env, &top);
    mdb_env_get_fd(store->env, &fd);
    if (fstatvfs(fd, &disk) < 0)
        return errno;
    int64_t unused_bytes = (int64_t)(file.me_last_pgno * top.ms_psize);
    g_autoptr(MDB_txn) txn = NULL;
    int code = begin(store, MDB_RDONLY, &txn);
    for (int i = 0; !code && i < STORE_TABLE_COUNT; i++) {
        code = measure_table(txn, store->tables[i], &usage->tables[i]);
        unused_bytes -= usage->tables[i].bytes;
    }
    usage->room_bytes = (int64_t)(disk.f_bavail * disk.f_frsize) + MAX(unused_bytes, 0);
    return code;
}

bool lmdb_store_measure(struct lmdb_store *store, struct store_usage *usage, struct error *err)
{
    *usage = (struct store_usage){0};
    g_rw_lock_reader_lock(&store->map_lock);
    int code = measure(store, usage);
    g_rw_lock_reader_unlock(&store->map_lock);
    return succeeded(store, code, "measure", err);
}

/* Finds the format's number, after writing ours into a store that is still empty. */
static int read_format(MDB_txn *txn, const char *ours, MDB_val *found)
{
    MDB_dbi top;
    MDB_stat stat;
    int code = mdb_dbi_open(txn, NULL, 0, &top);
    if (code || (code = mdb_stat(txn, top, &stat)))
        return code;
    MDB_val key = value_of((struct span){FORMAT_KEY, strlen(FORMAT_KEY)});
    *found = value_of((struct span){ours, strlen(ours)});
    return stat.ms_entries ? mdb_get(txn, top, &key, found) : mdb_put(txn, top, &key, found, 0);
}

static bool check_format(struct lmdb_store *store, MDB_txn *txn, struct error *err)
{
    struct origin at = {.file = store->directory};
    g_autofree char *ours = g_strdup_printf("%d", STORE_FORMAT_VERSION);
    MDB_val found = {0};
    int code = read_format(txn, ours, &found);
    if (code == MDB_NOTFOUND)
        return error_at(err, at, "this database is not a croft queue");
    if (!succeeded(store, code, "open", err))
        return false;
    g_autofree char *theirs = g_strndup(found.mv_data, MIN(found.mv_size, 20));
    return g_str_equal(theirs, ours) ||
           error_at(err, at, "the queue has format %s, but this croft reads only format %s", theirs,
                    ours);
}

static bool open_tables(struct lmdb_store *store, struct error *err)
{
    g_autoptr(MDB_txn) txn = NULL;
    if (!succeeded(store, begin(store, 0, &txn), "open", err) || !check_format(store, txn, err))
        return false;
    int code = MDB_SUCCESS;
    for (int i = 0; !code && i < STORE_TABLE_COUNT; i++)
        code = mdb_dbi_open(txn, table_names[i], MDB_CREATE, &store->tables[i]);
    return succeeded(store, code ? code : mdb_txn_commit(g_steal_pointer(&txn)), "open", err);
}

/* LMDB neither keeps its data file from child processes nor makes the file's name durable. */
static bool secure_files(struct lmdb_store *store, struct error *err)
{
    int fd = -1;
    mdb_env_get_fd(store->env, &fd);
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    g_autofree char *parent = g_build_filename(store->directory, "..", NULL);
    return disk_sync_directory(store->directory, err) && disk_sync_directory(parent, err);
}

static int open_environment(struct lmdb_store *store)
{
    if (g_mkdir_with_parents(store->directory, 0700) < 0)
        return errno;
    int code = mdb_env_create(&store->env);
    if (!code)
        code = mdb_env_set_maxdbs(store->env, STORE_TABLE_COUNT);
    if (!code) /* MDB_NOTLS lets a visitor begin another scan. */
        code = mdb_env_open(store->env, store->directory, MDB_NOTLS, 0600);
    return code;
}

struct lmdb_store *lmdb_store_open(const char *directory, struct error *err)
{
    OWNED(lmdb_store) *store = g_new0(struct lmdb_store, 1);
    store->reader.scan = scan_table;
    store->directory = g_strdup(directory);
    g_rw_lock_init(&store->map_lock);
    if (!succeeded(store, open_environment(store), "open", err) || !secure_files(store, err) ||
        !open_tables(store, err))
        return NULL;
    return g_steal_pointer(&store);
}

void lmdb_store_close(struct lmdb_store *store)
{
    if (!store)
        return;
    mdb_env_close(store->env);
    g_rw_lock_clear(&store->map_lock);
    g_free(store->directory);
    g_free(store);
}

struct store *lmdb_store_reader(struct lmdb_store *store)
{
    return &store->reader;
}

static int try_copy(const char *directory, int fd)
{
    g_autoptr(MDB_env) env = NULL;
    int code = mdb_env_create(&env);
    if (!code)
        code = mdb_env_open(env, directory, MDB_RDONLY, 0600);
    return code ? code : mdb_env_copyfd2(env, fd, MDB_CP_COMPACT);
}

/* If the store outgrows our map before the copy has begun, nothing has been written. */
bool lmdb_store_copy(const char *directory, int fd, struct error *err)
{
    int code;
    while ((code = try_copy(directory, fd)) == MDB_MAP_RESIZED)
        continue;
    return code == MDB_SUCCESS || error_at(err, (struct origin){.file = directory},
                                           "cannot copy the queue: %s", cause_of(code));
}
