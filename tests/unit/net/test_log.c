#include "common/daemon/log.h"
#include "tests/unit/scratch.h"

/* Of a line such as "2031-05-06T07:08:09.123456+02:00 info: 1". */
static const int64_t LINE_BYTES = 41;

static struct log_settings settings = {.path = (char[]){"Log"}, .level = LOG_LEVEL_INFO};

static struct log *open_log(int64_t max_bytes, int64_t old_files)
{
    settings.max_bytes = max_bytes;
    settings.old_files = old_files;
    struct error err;
    struct log *log = log_open(&settings, &err);
    g_assert_nonnull(log);
    return log;
}

/* `expected` is without the times, or NULL for no file. */
static void assert_file(const char *path, const char *expected)
{
    g_autofree char *whole = NULL, *found = NULL;
    g_autoptr(GRegex) time =
        g_regex_new("^[-0-9]{10}T[:.0-9]{15}[-+]\\d\\d:\\d\\d ", G_REGEX_MULTILINE, 0, NULL);
    if (g_file_get_contents(path, &whole, NULL, NULL))
        found = g_regex_replace_literal(time, whole, -1, 0, "", 0, NULL);
    g_assert_cmpstr(found, ==, expected);
}

static void count(struct log *log, int first, int last)
{
    struct notes notes = log_notes(log);
    for (int i = first; i <= last; i++)
        note(&notes, LOG_LEVEL_INFO, "%d", i);
}

static void test_a_note_is_one_line(void)
{
    scratch_enter();
    OWNED(log) *log = open_log(0, 1);
    struct notes notes = log_notes(log);
    note(&notes, LOG_LEVEL_DEBUG, "too talkative");
    note(&notes, LOG_LEVEL_WARNING, "%s", "Zoë\nerror: %s\r\033[2J\u2028\xff");
    note(&notes, LOG_LEVEL_ERROR, "disk full");
    assert_file("Log", "warning: Zoë\\x0aerror: %s\\x0d\\x1b[2J\\xe2\\x80\\xa8\\xff\n"
                       "error: disk full\n");
}

static void test_rotation_keeps_one_old_file(void)
{
    scratch_enter();
    OWNED(log) *log = open_log(2 * LINE_BYTES, 1);
    count(log, 1, 3);
    log_close(log);
    log = open_log(2 * LINE_BYTES, 1);
    count(log, 4, 5);
    assert_file("Log", "info: 5\n");
    assert_file("Log.old", "info: 3\ninfo: 4\n");
    assert_file("Log.old.2", NULL);
}

static void test_rotation_keeps_several(void)
{
    scratch_enter();
    OWNED(log) *log = open_log(1, 3);
    count(log, 1, 6);
    assert_file("Log", "info: 6\n");
    assert_file("Log.old", "info: 5\n");
    assert_file("Log.old.2", "info: 4\n");
    assert_file("Log.old.3", "info: 3\n");
    assert_file("Log.old.4", NULL);
}

static void test_rotation_keeps_none(void)
{
    scratch_enter();
    OWNED(log) *log = open_log(LINE_BYTES, 0);
    count(log, 1, 2);
    assert_file("Log", "info: 2\n");
    assert_file("Log.old", NULL);
}

static void test_a_log_moved_away_begins_again(void)
{
    scratch_enter();
    OWNED(log) *log = open_log(0, 1);
    count(log, 1, 2);
    g_assert_no_errno(rename("Log", "saved"));
    count(log, 3, 3);
    assert_file("saved", "info: 1\ninfo: 2\n");
    assert_file("Log", "info: 3\n");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/log/one-line", test_a_note_is_one_line);
    g_test_add_func("/log/one-old-file", test_rotation_keeps_one_old_file);
    g_test_add_func("/log/several-old-files", test_rotation_keeps_several);
    g_test_add_func("/log/no-old-file", test_rotation_keeps_none);
    g_test_add_func("/log/moved-away", test_a_log_moved_away_begins_again);
    return g_test_run();
}
