#include "tests/unit/inputs/fixture.h"

#define LATE "ClusterId = 3\nProcId = 1\nQDate = 200\nRemoteWallClockTime = 9.6\n\n"
#define EARLY                                                                                      \
    "ClusterId = 7\nProcId = 0\nQDate = 100\nRemoteWallClockTime = 50.0\nJobStartDate = 130\n\n"
#define BRIEF                                                                                      \
    "ClusterId = 3\nProcId = 0\nQDate = 200\nRemoteWallClockTime = 0.0\nJobStartDate = 200\n"      \
    "JobStatus = 4\n\n"
#define REMOVED "ClusterId = 2\nQDate = 50\nRemoteWallClockTime = 0.0\nJobStatus = 3\n\n"
#define TIMETABLE "7.0 100 50 30\n3.0 200 1 0\n3.1 200 10 -1\n"

static struct workload *open_history(struct classad_context *context, const char *path)
{
    struct error err;
    struct workload *workload = workload_from_history(context, path, &err);
    if (!workload)
        g_error("%d: %s", err.line, err.cause);
    g_test_queue_destroy((GDestroyNotify)workload->methods->destroy, workload);
    return workload;
}

static void test_any_order_and_form(struct classad_context *context)
{
    static const char *const dumps[] = {
        REMOVED EARLY BRIEF LATE,
        LATE BRIEF REMOVED EARLY,
        "[{\"ClusterId\": 3, \"ProcId\": 1, \"QDate\": 200, \"RemoteWallClockTime\": 9.6},\n"
        " {\"ClusterId\": 2, \"QDate\": 50, \"JobStatus\": 3},\n"
        " {\"ClusterId\": 7, \"QDate\": 100, \"RemoteWallClockTime\": 50, \"JobStartDate\": 130},\n"
        " {\"ClusterId\": 3, \"QDate\": 200, \"RemoteWallClockTime\": 0, \"JobStartDate\": 200,\n"
        "  \"JobStatus\": 4}]\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(dumps); i++) {
        struct workload *workload = open_history(context, input(dumps[i]));
        g_assert_cmpint(workload->start_ms, ==, 100000);
        g_assert_cmpint(workload->job_count, ==, 3);
        g_assert_cmpstr(timetable(workload, 9), ==, TIMETABLE);
        g_assert_cmpstr(skipped_text(workload), ==, "never ran: 1");
    }
}

static void test_skipped_records(struct classad_context *context)
{
    struct workload *workload =
        open_history(context, input(EARLY EARLY REMOVED
                                    "MyType = \"Machine\"\nCpus = 4\n\n"
                                    "ClusterId = 8\nRemoteWallClockTime = 5\n\n"
                                    "ClusterId = 9\nQDate = 1\nRemoteWallClockTime = 1e30\n\n"
                                    "ClusterId = 10\nQDate = 1\nJobUniverse = 7\n\n"));
    g_assert_cmpstr(timetable(workload, 9), ==, "7.0 100 50 30\n");
    g_assert_cmpstr(skipped_text(workload), ==,
                    "listed twice: 1; never ran: 1; no usable QDate: 1; "
                    "no usable RemoteWallClockTime: 1; ran outside the pool's slots: 1");
}

static void test_outcome_is_hidden(struct classad_context *context)
{
    struct workload *workload = open_history(context, SAMPLES "/condor_history-long.ads");
    g_assert_cmpint(workload->job_count, ==, 4);
    const struct classad *job = take(workload).ad;
    g_assert_cmpstr(attributes(job, "JobStatus NumJobStarts RequestCpus AccountingGroup"), ==,
                    "1, 0, 8, \"group_atlas.prod.prod\"");
    g_assert_cmpstr(attributes(job, "RemoteWallClockTime CompletionDate JobStartDate ExitCode "
                                    "CommittedTime LastRemoteHost MemoryUsage RemoteUserCpu"),
                    ==, "-, -, -, -, -, -, -, -");
}

static void test_locality_is_hidden(struct classad_context *context)
{
    struct workload *workload = open_history(
        context, input("ClusterId = 1\nQDate = 1\nRemoteWallClockTime = 5\nDataFiles = {\"a\"}\n"
                       "WaitForRack = 60\nLocality = \"rack\"\nDataBytesInRack = 9\n"
                       "DataBytesRemote = 0\nLocalDataFiles = {}\nSteeredRank = 3\n"));
    const struct classad *job = take(workload).ad;
    g_assert_nonnull(classad_get(job, DATA_FILES_ATTRIBUTE));
    g_assert_cmpstr(attributes(job, "WaitForRack Locality DataBytesInRack DataBytesRemote "
                                    "LocalDataFiles SteeredRank"),
                    ==, "60, -, -, -, -, -");
}

static void test_requests_as_first_made(struct classad_context *context)
{
    struct workload *workload = open_history(
        context, input("ClusterId = 1\nQDate = 1\nRemoteWallClockTime = 5\nMemoryUsage = 700\n"
                       "ExecutableSize = 30\nDiskUsage = 9000\nRequestDisk = DiskUsage\n"
                       "RequestMemory = MemoryUsage * 2\nUser = \"ann@site\"\n"));
    g_assert_cmpstr(attributes(take(workload).ad, "RequestDisk DiskUsage RequestMemory Owner"), ==,
                    "DiskUsage, 30, 1400, \"ann\"");
}

static void test_refusals(struct classad_context *context)
{
    static const struct refusal refusals[] = {
        {"", ": there is no job to replay"},
        {REMOVED REMOVED, ": there is no job to replay; never ran: 2"},
        {EARLY "ClusterId = 1\nQDate = = 3\n", ":8: "},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++) {
        struct error err;
        g_assert_null(workload_from_history(context, input(refusals[i].text), &err));
        assert_refused(&err, refusals[i].message);
    }
}

void add_history_tests(void)
{
    add_test("/inputs/history/any-order-and-form", test_any_order_and_form);
    add_test("/inputs/history/skipped-records", test_skipped_records);
    add_test("/inputs/history/outcome-is-hidden", test_outcome_is_hidden);
    add_test("/inputs/history/locality-is-hidden", test_locality_is_hidden);
    add_test("/inputs/history/requests-as-first-made", test_requests_as_first_made);
    add_test("/inputs/history/refusals", test_refusals);
}
