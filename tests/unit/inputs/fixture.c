#include "tests/unit/inputs/fixture.h"

#include <inttypes.h>

#include "classad/print.h"
#include "tests/unit/scratch.h"

static void run_in_context(const void *test)
{
    struct classad_context *context = classad_context_create(1);
    g_test_queue_destroy((GDestroyNotify)classad_context_destroy, context);
    scratch_enter();
    ((void (*)(struct classad_context *))test)(context);
}

void add_test(const char *path, void (*test)(struct classad_context *context))
{
    g_test_add_data_func(path, test, run_in_context);
}

static const char *kept(GString *text)
{
    char *characters = g_string_free(text, false);
    g_test_queue_free(characters);
    return characters;
}

const char *input(const char *text)
{
    g_assert_true(g_file_set_contents(INPUT, text, -1, NULL));
    return INPUT;
}

const char *untidy(const char *text)
{
    GString *out = g_string_new(text);
    g_string_truncate(out, out->len - 1);
    g_string_replace(out, " ", "\t \t", 0);
    g_string_replace(out, "\n", " \r\n\r\n  ", 0);
    return kept(g_string_prepend(out, "\xEF\xBB\xBF"));
}

struct arrival take(struct workload *workload)
{
    int64_t due_ms = workload->methods->next_ms(workload);
    g_assert_cmpint(due_ms, !=, NEVER);
    struct arrival arrival;
    struct error err;
    if (!workload->methods->take(workload, due_ms, &arrival, &err))
        g_error("%s", err.cause);
    g_test_queue_destroy((GDestroyNotify)classad_release, arrival.ad);
    return arrival;
}

const char *timetable(struct workload *workload, int most)
{
    GString *out = g_string_new(NULL);
    for (int64_t due_ms; most-- > 0 && (due_ms = workload->methods->next_ms(workload)) != NEVER;) {
        struct arrival job = take(workload);
        g_string_append_printf(out, "%d.%d %" PRId64 " %" PRId64 " %" PRId64 "\n", job.id.cluster,
                               job.id.proc, whole_seconds(due_ms), whole_seconds(job.run_ms),
                               job.real_wait_ms < 0 ? -1 : whole_seconds(job.real_wait_ms));
    }
    return kept(out);
}

const char *skipped_text(const struct workload *workload)
{
    GString *out = g_string_new(NULL);
    for (guint i = 0; i < workload->skipped->len; i++) {
        struct skipped skipped = g_array_index(workload->skipped, struct skipped, i);
        g_string_append_printf(out, "%s%s: %" PRId64, i ? "; " : "", skipped.reason, skipped.count);
    }
    return kept(out);
}

const char *attributes(const struct classad *ad, const char *names)
{
    GString *out = g_string_new(NULL);
    g_auto(GStrv) list = g_strsplit(names, " ", -1);
    for (char **name = list; *name; name++) {
        g_string_append(out, name == list ? "" : ", ");
        if (classad_get(ad, *name))
            classad_print(out, classad_get(ad, *name), CLASSAD_STYLE_LONG);
        else
            g_string_append_c(out, '-');
    }
    return kept(out);
}

void assert_refused(const struct error *err, const char *message)
{
    g_autofree char *said = error_text(err);
    g_autofree char *expected = g_strconcat(INPUT, message, NULL);
    if (!g_str_has_prefix(said, expected))
        g_assert_cmpstr(said, ==, expected);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_feeder_tests();
    add_history_tests();
    add_swf_tests();
    add_machine_tests();
    return g_test_run();
}
