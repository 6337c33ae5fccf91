#include <unistd.h>
#include <zlib.h>

#include "tests/unit/inputs/fixture.h"

#define TAIL " -1 -1 -1 -1 -1\n"
#define PLAIN(number, submit_s) number " " submit_s " -1 10 1 -1 -1 -1 -1 -1 1 1 1" TAIL

/* job, submit, wait, run, processors, cpu, used; requested processors, time, memory;
 * status, user, group */
static const char log_text[] = "; Computer: an example\n"
                               "; UnixStartTime: 1000\n"
                               "2 30 5 100.5 4 -1 -1 8 -1 2048 1 7 3" TAIL /* out of order */
                               "1 10 -1 60 2 -1 -1 -1 -1 -1 0 -1 -1" TAIL  /* failed */
                               "3 40 0 0 1 -1 -1 -1 -1 -1 1 7 3" TAIL      /* under a second */
                               "4 50 9 20 1 -1 -1 -1 -1 -1 5 7 3" TAIL     /* cancelled, running */
                               "5 60 9 -1 1 -1 -1 -1 -1 -1 5 7 3" TAIL     /* cancelled, waiting */
                               "4 50 9 10 1 -1 -1 -1 -1 -1 2 7 3" TAIL;    /* a partial run */

static struct workload *open_log(struct classad_context *context, const char *path)
{
    struct error err;
    struct workload *workload = workload_from_swf(context, path, &err);
    if (!workload)
        g_error("%d: %s", err.line, err.cause);
    g_test_queue_destroy((GDestroyNotify)workload->methods->destroy, workload);
    return workload;
}

static const char *gzipped(const char *text)
{
    gzFile file = gzopen(INPUT, "w");
    g_assert_cmpint(gzputs(file, text), >, 0);
    g_assert_cmpint(gzclose(file), ==, Z_OK);
    return INPUT;
}

static void assert_is_the_log(struct workload *workload)
{
    g_assert_cmpint(workload->start_ms, ==, 1010000);
    g_assert_cmpstr(timetable(workload, 9), ==,
                    "1.0 1010 60 -1\n2.0 1030 101 5\n3.0 1040 1 0\n4.0 1050 20 9\n");
    g_assert_cmpstr(skipped_text(workload), ==, "never ran: 1; part of another record's run: 1");
}

static void test_plain_gzipped_or_untidy(struct classad_context *context)
{
    assert_is_the_log(open_log(context, input(log_text)));
    assert_is_the_log(open_log(context, gzipped(log_text)));
    assert_is_the_log(open_log(context, input(untidy(log_text))));
}

static void test_ads(struct classad_context *context)
{
    struct workload *workload = open_log(context, input(log_text));
    const char *names = "RequestCpus RequestMemory Owner AcctGroup QDate";
    g_assert_cmpstr(attributes(take(workload).ad, names), ==, "2, 1, \"unknown\", -, 1010");
    g_assert_cmpstr(attributes(take(workload).ad, names), ==, "8, 16, \"user7\", \"group3\", 1030");
}

static void assert_late_refusal(struct classad_context *context, const char *last_line,
                                const char *message)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 1; i <= 15000; i++)
        g_string_append_printf(text, PLAIN("%d", "%d"), i, 10 * i);
    struct workload *workload = open_log(context, input(g_string_append(text, last_line)->str));
    struct arrival job;
    struct error err;
    int taken = 0;
    for (; workload->methods->take(workload, 0, &job, &err); taken++)
        classad_release(job.ad);
    g_assert_cmpint(taken, ==, 5000);
    assert_refused(&err, message);
}

static void test_long_log_is_read_as_it_goes(struct classad_context *context)
{
    assert_late_refusal(context, "the end\n", ":15001: field 1: \"the\" is not a number");
    assert_late_refusal(context, PLAIN("15001", "5"), ":15001: this job is more than 10000 jobs");
}

static void test_refusals(struct classad_context *context)
{
    static const struct refusal refusals[] = {
        {"; only a header\n", ": there is no job to replay"},
        {PLAIN("1", "0") "2 0 -1 10\n", ":2: this record has 4 of 18 fields"},
        {PLAIN("1", "0 0"), ":1: this record has more than 18 fields"},
        {PLAIN("1", "1e3"), ":1: field 2: \"1e3\" is not a number"},
        {PLAIN("1", "1234567890123"), ":1: field 2: \"1234567890123\" is not a number of at most"},
        {"; UnixStartTime: soon\n", ":1: UnixStartTime: \"soon\" is not a whole number"},
    };
    struct error err;
    for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++) {
        g_assert_null(workload_from_swf(context, input(refusals[i].text), &err));
        assert_refused(&err, refusals[i].message);
    }
    g_assert_no_errno(truncate(gzipped(log_text), 100));
    g_assert_null(workload_from_swf(context, INPUT, &err));
    assert_refused(&err, ":1: the compressed data is cut short");
}

void add_swf_tests(void)
{
    add_test("/inputs/swf/plain-gzipped-or-untidy", test_plain_gzipped_or_untidy);
    add_test("/inputs/swf/ads", test_ads);
    add_test("/inputs/swf/long-log-is-read-as-it-goes", test_long_log_is_read_as_it_goes);
    add_test("/inputs/swf/refusals", test_refusals);
}
