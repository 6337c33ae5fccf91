/* What the catalogue is told of the data directories, and when. */
#include "startd/core/harvest.h"

#include "common/config/text.h"
#include "common/instant.h"

#define TIMES "STARTD_DATA_INTERVAL = 100\nSTARTD_DATA_PATIENCE = 250\n"
#define ONE "STARTD_DATA_DIRS = /d\n"
#define TWO "STARTD_DATA_DIRS = /d, /e\n"

struct bench {
    struct classad_context *context;
    struct settings *settings;
    struct harvest *harvest;
    int64_t now_ms;
    GArray *walks;    /* ordered, and not yet ended */
    GString *story;   /* of the reports not yet looked at */
    GTree *catalogue; /* name to path, as the reports leave it */
    GString *log;
    bool withholds_answer;
};

static void write_note(void *arg, UNUSED enum log_level level, const char *text)
{
    g_string_append_printf(arg, "%s\n", text);
}

static struct bench *bench_init(struct bench *bench, const char *config)
{
    struct error err;
    g_autofree char *text = g_strconcat(TIMES, config, NULL);
    bench->context = classad_context_create(1);
    bench->settings = settings_from_text(text, SETTINGS_STARTD, bench->context, &err);
    g_assert_nonnull(bench->settings);
    bench->walks = g_array_new(false, false, sizeof(guint));
    bench->story = g_string_new(NULL);
    bench->catalogue = g_tree_new_full(text_compare_keys, NULL, g_free, g_free);
    bench->log = g_string_new(NULL);
    struct notes notes = {write_note, bench->log, LOG_LEVEL_INFO};
    bench->harvest = harvest_create(&bench->settings->startd, notes, bench->now_ms);
    harvest_connected(bench->harvest);
    return bench;
}

#define BENCH(config) bench_init(&(struct bench){0}, config)

static void bench_finish(struct bench *bench)
{
    if (!bench)
        return;
    harvest_destroy(bench->harvest);
    settings_destroy(bench->settings);
    classad_context_destroy(bench->context);
    g_array_unref(bench->walks);
    g_string_free(bench->story, true);
    g_tree_unref(bench->catalogue);
    g_string_free(bench->log, true);
}
DEFINE_OWNED(bench, bench_finish)

static void drop_range(GTree *catalogue, const char *from, const char *before)
{
    for (GTreeNode *node; (node = g_tree_lower_bound(catalogue, from)) &&
                          (!before || strcmp(g_tree_node_key(node), before) < 0);)
        g_tree_remove(catalogue, g_tree_node_key(node));
}

/* The story of one reads as "all: a=/d/a/7;" if it is complete, else as " a=/d/a/7 -b;". */
static void hear(struct bench *bench, const struct harvest_message *report)
{
    g_assert_cmpuint(report->files->len, <=, HARVEST_REPORT_FILES);
    if (report->complete)
        drop_range(bench->catalogue, report->from, report->before);
    g_string_append(bench->story, report->complete ? "all:" : "");
    for (guint i = 0; i < report->files->len; i++) {
        struct harvested_file file = g_array_index(report->files, struct harvested_file, i);
        if (file.path) {
            g_string_append_printf(bench->story, " %s=%s/%d", file.name, file.path,
                                   (int)file.bytes);
            g_tree_insert(bench->catalogue, g_strdup(file.name), g_strdup(file.path));
        } else {
            g_string_append_printf(bench->story, " -%s", file.name);
            g_tree_remove(bench->catalogue, file.name);
        }
    }
    g_string_append_c(bench->story, ';');
}

static void answer(const struct bench *bench, enum message_kind kind)
{
    harvest_receive(bench->harvest, &(struct message){.kind = kind}, bench->now_ms);
}

static void run_until(struct bench *bench, int64_t at_s)
{
    for (int64_t due_ms; (due_ms = harvest_next_work_ms(bench->harvest)) <= at_s * MS_PER_S;) {
        bench->now_ms = MAX(bench->now_ms, due_ms);
        AUTO_MESSAGE report = {0};
        if (!harvest_work(bench->harvest, bench->now_ms, bench->walks, &report))
            continue;
        hear(bench, &report.harvest);
        if (!bench->withholds_answer)
            answer(bench, MESSAGE_DONE);
    }
    bench->now_ms = at_s * MS_PER_S;
}

/* Ends, at that time, a walk that must be under way. It found "a b:7 !c", where b has 7 bytes,
 * a has 1, and c was unreadable. */
static void walk(struct bench *bench, int64_t at_s, guint directory, const char *found)
{
    run_until(bench, at_s);
    guint place = 0;
    while (place < bench->walks->len && g_array_index(bench->walks, guint, place) != directory)
        place++;
    g_assert_cmpuint(place, <, bench->walks->len);
    g_array_remove_index(bench->walks, place);

    struct shelf *shelf = harvest_shelf(bench->harvest, directory);
    g_auto(GStrv) words = g_strsplit(found, " ", -1);
    for (char **word = words; *word; word++) {
        g_auto(GStrv) parts = g_strsplit(*word, ":", 2);
        if (**word == '!')
            shelf_unreadable(shelf, *word + 1, "no", bench->now_ms);
        else
            shelf_found(shelf, parts[0], parts[1] ? g_ascii_strtoll(parts[1], NULL, 10) : 1,
                        bench->now_ms);
    }
    shelf_walked(shelf, bench->now_ms);
    run_until(bench, at_s);
}

#define EXPECT(bench, expected)                                                                    \
    do {                                                                                           \
        g_assert_cmpstr((bench)->story->str, ==, expected);                                        \
        g_string_truncate((bench)->story, 0);                                                      \
    } while (0)

static void test_a_list_and_then_changes(void)
{
    OWNED(bench) *bench = BENCH(ONE);
    walk(bench, 5, 0, "b a s/c:7");
    EXPECT(bench, "all: a=/d/a/1 b=/d/b/1 s/c=/d/s/c/7;");
    run_until(bench, 104);
    g_assert_cmpuint(bench->walks->len, ==, 0);
    walk(bench, 105, 0, "a b s/c:7");
    EXPECT(bench, "");
    walk(bench, 205, 0, "a s/c:8 z");
    EXPECT(bench, " -b s/c=/d/s/c/8 z=/d/z/1;");

    harvest_disconnected(bench->harvest);
    walk(bench, 305, 0, "a y");
    EXPECT(bench, "");
    harvest_connected(bench->harvest);
    run_until(bench, 306);
    EXPECT(bench, "all: a=/d/a/1 y=/d/y/1;");
}

static void test_names_and_copies(void)
{
    OWNED(bench) *bench = BENCH("STARTD_DATA_DIRS = /d as /store, /e/ AS /store/ /f as mc:");
    walk(bench, 0, 1, "a b");
    walk(bench, 0, 2, "a");
    walk(bench, 0, 0, "a");
    EXPECT(bench, "all: /store/a=/d/a/1 /store/b=/e/b/1 mc:a=/f/a/1;");
    walk(bench, 100, 0, "");
    EXPECT(bench, " /store/a=/e/a/1;");
}

static void test_no_directory(void)
{
    OWNED(bench) *bench = BENCH("");
    run_until(bench, 1000);
    EXPECT(bench, "all:;");
    OWNED(bench) *second = BENCH("STARTD_NAME = second");
    run_until(second, 1000);
    EXPECT(second, "");
}

static void test_an_unreadable_directory_keeps_its_files_for_a_while(void)
{
    OWNED(bench) *bench = BENCH(ONE);
    walk(bench, 0, 0, "a s/t/b st");
    g_string_truncate(bench->story, 0);
    walk(bench, 100, 0, "!");
    walk(bench, 200, 0, "!");
    EXPECT(bench, "");
    walk(bench, 300, 0, "a !s");
    EXPECT(bench, " -st;");
    walk(bench, 549, 0, "a !s");
    EXPECT(bench, "");
    walk(bench, 649, 0, "a !s");
    EXPECT(bench, " -s/t/b;");
    g_assert_cmpstr(bench->log->str, ==,
                    "the harvest cannot read /d: no\nthe harvest cannot read /d/s: no\n");
}

static void test_a_new_startd_drops_nothing_that_it_cannot_see(void)
{
    OWNED(bench) *bench = BENCH(TWO);
    walk(bench, 0, 0, "a");
    walk(bench, 0, 1, "!");
    EXPECT(bench, " a=/d/a/1;");
    walk(bench, 100, 1, "b");
    EXPECT(bench, "all: a=/d/a/1 b=/e/b/1;");
}

static void test_a_disk_that_hangs(void)
{
    OWNED(bench) *bench = BENCH(TWO);
    walk(bench, 0, 0, "a");
    run_until(bench, 29);
    EXPECT(bench, "");
    run_until(bench, 30);
    EXPECT(bench, " a=/d/a/1;");
    run_until(bench, 250);
    EXPECT(bench, "all: a=/d/a/1;");
    run_until(bench, 350);
    EXPECT(bench, " -a;");
    g_assert_nonnull(strstr(bench->log->str, "drops the files of /d: the disk does not answer"));
    g_assert_cmpuint(bench->walks->len, ==, 2);
    walk(bench, 400, 0, "a");
    EXPECT(bench, " a=/d/a/1;");
}

static void test_a_refusal_is_followed_by_a_new_list(void)
{
    OWNED(bench) *bench = BENCH(ONE);
    bench->withholds_answer = true;
    walk(bench, 0, 0, "a");
    walk(bench, 100, 0, "a b");
    EXPECT(bench, "all: a=/d/a/1;");
    answer(bench, MESSAGE_FAILURE);
    run_until(bench, 199);
    EXPECT(bench, "");
    run_until(bench, 200);
    EXPECT(bench, "all: a=/d/a/1 b=/d/b/1;");
}

static void test_bad_names_are_logged_once(void)
{
    OWNED(bench) *bench = BENCH(ONE);
    g_autofree char *long_name = g_strnfill(DATA_NAME_LIMIT_BYTES + 1, 'x');
    g_autofree char *found = g_strconcat("a b\nc ", long_name, NULL);
    walk(bench, 0, 0, found);
    walk(bench, 100, 0, found);
    EXPECT(bench, "all: a=/d/a/1;");
    g_autofree char *log = g_strdup_printf(
        "the harvest skips /d/b?c: its path holds a tab or a line break\n"
        "the harvest skips /d/%s: a name of 501 bytes is too long: the limit is 500\n",
        long_name);
    g_assert_cmpstr(bench->log->str, ==, log);
}

/* About half of the numbers from 10000 on, as they sort. */
static char *some_names(GRand *random)
{
    GString *names = g_string_new(NULL);
    for (int number = 10000; number < 10000 + 10 * HARVEST_REPORT_FILES; number++)
        if (g_rand_boolean(random))
            g_string_append_printf(names, "%s%d", names->len ? " " : "", number);
    return g_string_free(names, false);
}

static gboolean append_name(void *name, UNUSED void *path, void *arg)
{
    GString *names = arg;
    g_string_append_printf(names, "%s%s", names->len ? " " : "", (char *)name);
    return false;
}

static void test_files_change_while_they_are_listed(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    OWNED(bench) *bench = BENCH(ONE);
    g_autofree char *found = NULL;
    bench->withholds_answer = true;
    for (int64_t round = 0; round < 12; round++) {
        if (round == 8) {
            harvest_disconnected(bench->harvest);
            harvest_connected(bench->harvest);
        }
        g_free(found);
        walk(bench, round * 100, 0, found = some_names(random));
        answer(bench, MESSAGE_DONE);
    }
    bench->withholds_answer = false;
    run_until(bench, 1101);
    g_autoptr(GString) known = g_string_new(NULL);
    g_tree_foreach(bench->catalogue, append_name, known);
    g_assert_true(g_str_equal(known->str, found));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/startd/harvest/a-list-and-then-changes", test_a_list_and_then_changes);
    g_test_add_func("/startd/harvest/names-and-copies", test_names_and_copies);
    g_test_add_func("/startd/harvest/no-directory", test_no_directory);
    g_test_add_func("/startd/harvest/an-unreadable-directory-keeps-its-files-for-a-while",
                    test_an_unreadable_directory_keeps_its_files_for_a_while);
    g_test_add_func("/startd/harvest/a-new-startd-drops-nothing-that-it-cannot-see",
                    test_a_new_startd_drops_nothing_that_it_cannot_see);
    g_test_add_func("/startd/harvest/a-disk-that-hangs", test_a_disk_that_hangs);
    g_test_add_func("/startd/harvest/a-refusal-is-followed-by-a-new-list",
                    test_a_refusal_is_followed_by_a_new_list);
    g_test_add_func("/startd/harvest/bad-names-are-logged-once", test_bad_names_are_logged_once);
    g_test_add_func("/startd/harvest/files-change-while-they-are-listed",
                    test_files_change_while_they_are_listed);
    return g_test_run();
}
