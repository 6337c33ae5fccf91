#include <fcntl.h>
#include <lmdb.h>
#include <poll.h>
#include <sys/resource.h>

#include "queue/store/writer.h"
#include "tests/unit/scratch.h"

static struct error err;

static const char DIRECTORY[] = "spool/queue";

static struct span text(const char *string)
{
    return (struct span){string, strlen(string)};
}

static struct lmdb_store *open_store(void)
{
    struct lmdb_store *store = lmdb_store_open(DIRECTORY, &err);
    g_assert_nonnull(store);
    return store;
}

struct listing {
    GString *text;
    int room;
};

static bool list_entry(void *arg, struct span key, struct span value)
{
    struct listing *listing = arg;
    g_string_append_printf(listing->text, "%.*s=%.*s ", (int)key.length, (const char *)key.bytes,
                           (int)MIN(value.length, 10), (const char *)value.bytes);
    return --listing->room > 0;
}

static char *list(struct store *store, struct store_scan scan, int most)
{
    struct listing listing = {g_string_new(NULL), most};
    scan.visit = list_entry;
    scan.arg = &listing;
    g_assert_true(store->scan(store, &scan, &err));
    return g_strchomp(g_string_free(listing.text, false));
}

static void assert_jobs(struct store *store, const char *from, bool backwards, const char *expected)
{
    struct store_scan scan = {.table = STORE_JOBS, .from = text(from), .backwards = backwards};
    g_autofree char *found = list(store, scan, INT_MAX);
    g_assert_cmpstr(found, ==, expected);
}

static void test_scans_begin_at_the_nearest_key(void)
{
    OWNED(memory_store) *store = memory_store_create();
    struct store *reader = memory_store_reader(store);
    OWNED(batch) *batch = batch_create();
    OWNED(batch) *later = batch_create();
    batch_put(batch, STORE_JOBS, text("d"), text("old"));
    batch_put(batch, STORE_JOBS, text("b"), text(""));
    batch_put(batch, STORE_JOBS, text("gone"), text("1"));
    batch_put(batch, STORE_EVENTS, text("c"), text("elsewhere"));
    batch_put(later, STORE_JOBS, text("d"), text("new"));
    batch_delete(later, STORE_JOBS, text("gone"));
    batch_delete(later, STORE_JOBS, text("never there"));
    batch_take(batch, later);
    g_assert_true(batch_is_empty(later));
    assert_jobs(reader, "", false, "");

    memory_store_commit(store, batch);
    g_assert_true(batch_is_empty(batch));
    assert_jobs(reader, "", false, "b= d=new");
    assert_jobs(reader, "", true, "d=new b=");
    assert_jobs(reader, "c", false, "d=new");
    assert_jobs(reader, "c", true, "b=");
    assert_jobs(reader, "d", true, "d=new b=");
    assert_jobs(reader, "z", false, "");
    assert_jobs(reader, "a", true, "");
}

/* Few letters, so that keys repeat and are prefixes of each other; one is not ASCII. */
static char *random_key(GRand *rand, int least, int most)
{
    int length = g_rand_int_range(rand, least, most + 1);
    char *key = g_malloc0(length + 1);
    for (int i = 0; i < length; i++)
        key[i] = "ab\xff"[g_rand_int_range(rand, 0, 3)];
    return key;
}

static void add_random_write(GRand *rand, struct batch *batch)
{
    enum store_table table = g_rand_int_range(rand, 0, STORE_TABLE_COUNT);
    g_autofree char *key =
        random_key(rand, 1, g_rand_int_range(rand, 0, 9) ? 5 : STORE_KEY_LIMIT_BYTES);
    g_autofree char *value = random_key(rand, 0, 300);
    if (g_rand_int_range(rand, 0, 3))
        batch_put(batch, table, text(key), text(value));
    else
        batch_delete(batch, table, text(key));
}

static void compare_random_scan(GRand *rand, struct store *one, struct store *other)
{
    g_autofree char *from =
        random_key(rand, 0, g_rand_int_range(rand, 0, 9) ? 4 : 2 * STORE_KEY_LIMIT_BYTES);
    struct store_scan scan = {.from = text(from), .backwards = g_rand_boolean(rand)};
    scan.table = g_rand_int_range(rand, 0, STORE_TABLE_COUNT);
    int most = g_rand_int_range(rand, 1, 200);
    g_autofree char *expected = list(one, scan, most);
    g_autofree char *found = list(other, scan, most);
    g_assert_cmpstr(found, ==, expected);
}

static void test_both_stores_agree(void)
{
    scratch_enter();
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    OWNED(memory_store) *memory = memory_store_create();
    OWNED(lmdb_store) *disk = open_store();
    OWNED(batch) *batch = batch_create();
    for (int round = 1; round <= 60; round++) {
        for (int i = 0; i < 50; i++)
            compare_random_scan(rand, memory_store_reader(memory), lmdb_store_reader(disk));
        for (int i = 0; i < 2 * round; i++)
            add_random_write(rand, batch);
        g_assert_true(lmdb_store_commit(disk, batch, &err));
        memory_store_commit(memory, batch);
        if (round % 10 == 0) {
            lmdb_store_close(disk);
            disk = open_store();
        }
    }
}

static uint64_t write_job(struct writer *writer, const char *key, char letter, size_t length)
{
    OWNED(batch) *batch = batch_create();
    g_autofree char *value = g_strnfill(length, letter);
    batch_put(batch, STORE_JOBS, text(key), text(value));
    uint64_t number = writer_add(writer, batch);
    g_assert_true(batch_is_empty(batch));
    return number;
}

static bool is_readable(struct writer *writer, int timeout_ms)
{
    return poll(&(struct pollfd){.fd = writer_descriptor(writer), .events = POLLIN}, 1, timeout_ms);
}

static void test_writer_reports_durable_batches(void)
{
    scratch_enter();
    OWNED(lmdb_store) *store = open_store();
    OWNED(writer) *writer = writer_create(store, &err);
    OWNED(batch) *empty = batch_create();
    g_assert_cmpuint(writer_add(writer, empty), ==, 0);
    for (int i = 1; i <= 500; i++)
        g_assert_cmpuint(write_job(writer, "a", i < 500 ? 'x' : 'y', 1), ==, i);
    g_assert_cmpuint(writer_add(writer, empty), ==, 500);

    uint64_t durable = 0;
    while (durable < 500 && is_readable(writer, -1))
        g_assert_cmpint(writer_progress(writer, &durable, &err), ==, WRITER_SOUND);
    g_assert_false(is_readable(writer, 0));
    assert_jobs(lmdb_store_reader(store), "", false, "a=y");

    write_job(writer, "b", 'z', 1);
    g_clear_pointer(&writer, writer_destroy);
    assert_jobs(lmdb_store_reader(store), "", false, "a=y b=z");
}

static bool scan_within_scan(void *arg, UNUSED struct span key, struct span value)
{
    g_free(list(arg, (struct store_scan){.table = STORE_JOBS}, 3));
    g_assert_cmpint(((const char *)value.bytes)[value.length - 1], ==, 'x');
    return true;
}

static void test_map_grows_under_scans(void)
{
    scratch_enter();
    OWNED(lmdb_store) *store = open_store();
    OWNED(writer) *writer = writer_create(store, &err);
    struct store *reader = lmdb_store_reader(store);
    struct store_scan scan = {.table = STORE_JOBS, .visit = scan_within_scan, .arg = reader};
    for (char key[] = "a"; *key <= 'g'; ++*key) {
        uint64_t wanted = write_job(writer, key, 'x', 300000 << (*key - 'a')), durable = 0;
        while (durable < wanted) {
            g_assert_true(reader->scan(reader, &scan, &err));
            g_assert_cmpint(writer_progress(writer, &durable, &err), ==, WRITER_SOUND);
        }
    }
    assert_jobs(reader, "f", false, "f=xxxxxxxxxx g=xxxxxxxxxx");
}

static void limit_file_size(rlim_t bytes)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = MIN(bytes, limit.rlim_max);
    setrlimit(RLIMIT_FSIZE, &limit);
}

static void test_nothing_is_durable_until_there_is_room(void)
{
    scratch_enter();
    OWNED(lmdb_store) *store = open_store();
    OWNED(writer) *writer = writer_create(store, &err);
    write_job(writer, "before", 'x', 1);
    writer_flush(writer);

    limit_file_size(200000);
    write_job(writer, "large", 'x', 400000);
    write_job(writer, "after", 'x', 1);
    writer_flush(writer);
    write_job(writer, "after", 'y', 1);

    uint64_t durable;
    g_assert_true(is_readable(writer, 0));
    g_assert_cmpint(writer_progress(writer, &durable, &err), ==, WRITER_STALLED);
    g_assert_cmpuint(durable, ==, 1);
    g_assert_true(g_str_has_prefix(err.cause, "cannot write the queue: "));
    assert_jobs(lmdb_store_reader(store), "", false, "before=x");
    g_assert_true(writer_is_behind_on(writer, STORE_JOBS, (struct span){"after", 5}));
    g_assert_false(writer_is_behind_on(writer, STORE_JOBS, (struct span){"before", 6}));
    g_assert_false(writer_is_behind_on(writer, STORE_HISTORY, (struct span){"after", 5}));

    limit_file_size(RLIM_INFINITY);
    while (is_readable(writer, -1) && writer_progress(writer, &durable, &err) == WRITER_STALLED)
        continue;
    g_assert_cmpuint(durable, ==, 4);
    assert_jobs(lmdb_store_reader(store), "", false, "after=y before=x large=xxxxxxxxxx");
}

static void test_tables_are_measured(void)
{
    scratch_enter();
    OWNED(lmdb_store) *store = open_store();
    OWNED(writer) *writer = writer_create(store, &err);
    write_job(writer, "a", 'x', 1000000);
    write_job(writer, "b", 'x', 1000000);
    writer_flush(writer);
    struct store_usage usage;
    g_assert_true(lmdb_store_measure(store, &usage, &err));
    g_assert_cmpint(usage.tables[STORE_JOBS].entries, ==, 2);
    g_assert_cmpint(usage.tables[STORE_JOBS].bytes, >=, 2000000);
    g_assert_cmpint(usage.tables[STORE_JOBS].bytes, <, 2200000);
    g_assert_cmpint(usage.tables[STORE_HISTORY].bytes, ==, 0);
}

static void put_with_plain_lmdb(const char *key, const char *value)
{
    MDB_env *env;
    MDB_txn *txn;
    MDB_dbi top;
    g_assert_no_errno(g_mkdir_with_parents(DIRECTORY, 0700));
    g_assert_cmpint(mdb_env_create(&env), ==, 0);
    g_assert_cmpint(mdb_env_open(env, DIRECTORY, 0, 0600), ==, 0);
    g_assert_cmpint(mdb_txn_begin(env, NULL, 0, &txn), ==, 0);
    g_assert_cmpint(mdb_dbi_open(txn, NULL, 0, &top), ==, 0);
    mdb_put(txn, top, &(MDB_val){strlen(key), (void *)key},
            &(MDB_val){strlen(value), (void *)value}, 0);
    g_assert_cmpint(mdb_txn_commit(txn), ==, 0);
    mdb_env_close(env);
}

static void assert_refused(const char *cause)
{
    g_assert_null(lmdb_store_open(DIRECTORY, &err));
    g_assert_cmpstr(err.file, ==, DIRECTORY);
    g_assert_cmpstr(err.cause, ==, cause);
}

static void test_other_formats_are_refused(void)
{
    scratch_enter();
    put_with_plain_lmdb("recipe", "soup");
    assert_refused("this database is not a croft queue");

    put_with_plain_lmdb("croft-format", "12");
    assert_refused("the queue has format 12, but this croft reads only format 1");

    g_autofree char *data = g_build_filename(DIRECTORY, "data.mdb", NULL);
    g_autofree char *junk = g_strnfill(10000, 'x');
    g_assert_true(g_file_set_contents(data, junk, -1, NULL));
    assert_refused("cannot open the queue: MDB_INVALID: File is not an LMDB file");
}

static int count_inheritable_descriptors(void)
{
    int count = 0;
    for (int fd = 0; fd < 1024; fd++)
        count += fcntl(fd, F_GETFD) == 0;
    return count;
}

static void test_children_inherit_nothing(void)
{
    scratch_enter();
    int before = count_inheritable_descriptors();
    OWNED(lmdb_store) *store = open_store();
    OWNED(writer) *writer = writer_create(store, &err);
    g_assert_nonnull(writer);
    g_assert_cmpint(count_inheritable_descriptors(), ==, before);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/store/nearest-key", test_scans_begin_at_the_nearest_key);
    g_test_add_func("/store/both-agree", test_both_stores_agree);
    g_test_add_func("/store/durable-batches", test_writer_reports_durable_batches);
    g_test_add_func("/store/growth", test_map_grows_under_scans);
    g_test_add_func("/store/failed-commit", test_nothing_is_durable_until_there_is_room);
    g_test_add_func("/store/usage", test_tables_are_measured);
    g_test_add_func("/store/other-formats", test_other_formats_are_refused);
    g_test_add_func("/store/close-on-exec", test_children_inherit_nothing);
    return g_test_run();
}
