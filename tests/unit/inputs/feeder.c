#include <math.h>

#include "classad/eval.h"
#include "tests/unit/inputs/fixture.h"
#include "tools/simulator/dataset.h"
#include "tools/simulator/inputs/zipf.h"

enum {
    START_MS = 1000 * MS_PER_S
};

#define RACF_TABLE SAMPLES "/../../examples/racf/feeder.txt"

static struct workload *open_feeder(struct classad_context *context, const char *path,
                                    uint32_t seed)
{
    struct error err;
    struct workload *workload = workload_from_feeder(context, path, seed, START_MS, &err);
    if (!workload)
        g_error("%d: %s", err.line, err.cause);
    g_test_queue_destroy((GDestroyNotify)workload->methods->destroy, workload);
    return workload;
}

static struct workload *feeder(struct classad_context *context, const char *table)
{
    return open_feeder(context, input(table), 1);
}

static int64_t next_ms(const struct workload *workload)
{
    return workload->methods->next_ms(workload);
}

static void start(struct workload *workload, int queue, int64_t now_ms)
{
    workload->methods->left_queue(workload, queue, true, now_ms);
}

static void test_racf_table(struct classad_context *context)
{
    static const int wanted[] = {10, 18, 49, 2, 7, 2, 6};
    struct workload *workload = open_feeder(context, RACF_TABLE, 1);
    g_assert_true(workload->bottomless);
    int given[G_N_ELEMENTS(wanted)] = {0};
    while (next_ms(workload) == START_MS)
        given[take(workload).queue]++;
    g_assert_cmpmem(given, sizeof given, wanted, sizeof wanted);
    g_assert_cmpint(next_ms(workload), ==, NEVER);

    start(workload, 4, START_MS + 7000);
    struct arrival job = take(workload);
    g_assert_cmpstr(workload->queue_names->pdata[job.queue], ==, "group_atlas.prod.mp");
    g_assert_cmpstr(attributes(job.ad, "AccountingGroup RACF_Group RequestCpus QDate JobStatus"),
                    ==, "\"group_atlas.prod.mp.feeder\", \"mp8\", 16, 1007, 1");
    g_assert_cmpint(next_ms(workload), ==, NEVER);
}

static void test_draws(struct classad_context *context)
{
    struct workload *workload = feeder(context, "q 4000 100 10 label 1,1,8,2\n");
    int with_cores[9] = {0};
    int64_t shortest_ms = NEVER, longest_ms = 0, total_ms = 0;
    g_autoptr(GHashTable) bases = g_hash_table_new(NULL, NULL);
    for (int i = 0; i < 4000; i++) {
        struct arrival job = take(workload);
        with_cores[classad_integer_of(job.ad, "RequestCpus", 0)]++;
        shortest_ms = MIN(shortest_ms, job.run_ms);
        longest_ms = MAX(longest_ms, job.run_ms);
        total_ms += job.run_ms;
        g_hash_table_add(bases, classad_base(job.ad));
    }
    g_assert_cmpint(shortest_ms, ==, 90000);
    g_assert_cmpint(longest_ms, ==, 110000);
    g_assert_cmpfloat_with_epsilon((double)total_ms / 4000, 100000, 500);
    g_assert_cmpfloat_with_epsilon(with_cores[1], 2000, 120);
    g_assert_cmpfloat_with_epsilon(with_cores[8], 1000, 120);
    g_assert_cmpint(with_cores[1] + with_cores[2] + with_cores[8], ==, 4000);
    g_assert_cmpuint(g_hash_table_size(bases), ==, 3);
}

static void test_seeds(struct classad_context *context)
{
    const char *first = timetable(open_feeder(context, RACF_TABLE, 7), 94);
    g_assert_cmpstr(timetable(open_feeder(context, RACF_TABLE, 7), 94), ==, first);
    g_assert_cmpstr(timetable(open_feeder(context, RACF_TABLE, 8), 94), !=, first);
}

static void test_rows_are_independent(struct classad_context *context)
{
    struct workload *alone = feeder(context, "a 20 500 400 x 1,2,4\n");
    struct workload *second = feeder(context, "b 20 500 400 x 1\na 20 500 400 x 1,2,4\n");
    while (next_ms(second) != NEVER) {
        struct arrival job = take(second);
        if (job.queue == 1)
            g_assert_cmpint(job.run_ms, ==, take(alone).run_ms);
    }
    g_assert_cmpint(next_ms(alone), ==, NEVER);
}

static void test_optional_columns(struct classad_context *context)
{
    struct workload *workload = feeder(
        context,
        "# Queue num_idle avg_runtime weight_string memory gpus request_Seats user rank "
        "requirements\n"
        "big    1 2h 4 1.5GB/core 2 1 ann (Rack == \"r 1\") Memory > 5 && Site == \"#a\" # why\n"
        "<none> 1 60 - 6000       - - -   -                 -\n");
    const char *names = "RequestCpus RequestMemory RequestGPUs RequestSeats AccountingGroup Rank";
    struct arrival big = take(workload), plain = take(workload);
    g_assert_cmpint(big.run_ms, ==, 7200000);
    g_assert_cmpstr(attributes(big.ad, names), ==, "4, 6144, 2, 1, \"big.ann\", (Rack == \"r 1\")");
    g_assert_cmpstr(attributes(big.ad, "Requirements"), ==,
                    "TARGET.gpus >= MY.Requestgpus && TARGET.Seats >= MY.RequestSeats && "
                    "(Memory > 5 && Site == \"#a\")");
    g_assert_cmpstr(attributes(plain.ad, names), ==, "1, 6000, -, -, -, -");
    g_assert_cmpstr(attributes(plain.ad, "Requirements"), ==, "true");
}

static void test_active_times(struct classad_context *context)
{
    struct workload *workload = feeder(context, "queue num_idle avg_runtime active\n"
                                                "q 1 60 1m-2m,1h-2h\n");
    g_assert_cmpstr(timetable(workload, 9), ==, "1.0 1060 60 -1\n");
    start(workload, 0, START_MS + 119000);
    g_assert_cmpstr(timetable(workload, 9), ==, "1.1 1119 60 -1\n");
    start(workload, 0, START_MS + 120000);
    g_assert_cmpstr(timetable(workload, 9), ==, "1.2 4600 60 -1\n");
    start(workload, 0, START_MS + 7200000);
    g_assert_cmpint(next_ms(workload), ==, NEVER);
}

static void test_misfits(struct classad_context *context)
{
    struct workload *workload = feeder(context, "hopeless 3 60 0 x 64,128\nmixed 3 60 0 x 1,64\n");
    int waiting[2] = {0};
    for (int taken = 0; next_ms(workload) != NEVER; taken++) {
        g_assert_cmpint(taken, <, 100);
        struct arrival job = take(workload);
        if (classad_integer_of(job.ad, "RequestCpus", 0) > 32)
            workload->methods->left_queue(workload, job.queue, false, START_MS);
        else
            waiting[job.queue]++;
    }
    g_assert_cmpint(waiting[0], ==, 0);
    g_assert_cmpint(waiting[1], ==, 3);
}

static void test_untidy_table(struct classad_context *context)
{
    g_autofree char *table = NULL;
    g_assert_true(g_file_get_contents(RACF_TABLE, &table, NULL, NULL));
    const char *jobs = timetable(feeder(context, table), 94);
    g_assert_cmpstr(timetable(feeder(context, untidy(table)), 94), ==, jobs);
    g_assert_cmpstr(timetable(feeder(context, strchr(table, '\n')), 94), ==, jobs);
}

#define HEADER "# queue num_idle avg_runtime "

/* The numbers of its files, with blanks between. */
static char *file_numbers(struct arrival job)
{
    g_autoptr(GPtrArray) files = job_data_files(job.ad);
    GString *numbers = g_string_new(NULL);
    for (guint i = 0; i < files->len; i++)
        g_string_append_printf(numbers, "%s%s", i ? " " : "", strchr(files->pdata[i], '/') + 1);
    return g_string_free(numbers, false);
}

static void test_files_differ(struct classad_context *context)
{
    struct workload *workload =
        feeder(context, HEADER "files total_files popularity\na 20 60 5 5 0\nb 20 60 5 5 10\n");
    for (int i = 0; i < 40; i++) {
        g_autofree char *numbers = file_numbers(take(workload));
        g_assert_cmpstr(numbers, ==, "1 2 3 4 5");
    }
}

static void test_popularity(UNUSED struct classad_context *context)
{
    enum {
        COUNT = 6,
        DRAWS = 100000
    };
    static const double exponents[] = {0, 0.5, 0.999999, 1, 2, 10};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t i = 0; i < G_N_ELEMENTS(exponents); i++) {
        double drawn[COUNT + 1] = {0}, whole = 0;
        for (int draw = 0; draw < DRAWS; draw++)
            drawn[zipf_draw(random, COUNT, exponents[i])]++;
        for (int n = 1; n <= COUNT; n++)
            whole += pow(n, -exponents[i]);
        for (int n = 1; n <= COUNT; n++)
            g_assert_cmpfloat_with_epsilon(drawn[n] / DRAWS, pow(n, -exponents[i]) / whole, 0.005);
    }
}

static void test_file_columns(struct classad_context *context)
{
    struct workload *workload = feeder(
        context, HEADER "files dataset file_size slowdown Wait_For_Rack wait_for_rack_group\n"
                        "a 1 60 1 shared 1.5 1,1.5,3 5m -\n"
                        "b 1 60 2 shared 1536KB - - 7\n"
                        "c 1 60 - - - - - -\n");
    g_assert_cmpuint(workload->datasets->len, ==, 1);
    const struct dataset *shared = workload->datasets->pdata[0];
    g_assert_cmpint(shared->file_bytes, ==, 3 << 19);
    struct arrival a = take(workload), b = take(workload), c = take(workload);
    g_assert_cmpfloat(a.slowdown[LOCALITY_RACK_GROUP], ==, 1.5);
    g_assert_cmpstr(attributes(a.ad, "WaitForMachine WaitForRack WaitForRackGroup"), ==,
                    "-, 300, -");
    g_assert_cmpstr(attributes(b.ad, "WaitForMachine WaitForRack WaitForRackGroup"), ==, "-, -, 7");
    g_assert_null(job_data_files(c.ad));
}

static void test_refusals(struct classad_context *context)
{
    static const struct refusal refusals[] = {
        {"# nothing\n", ": the table has no rows"},
        {"\nq 1 60 0 x\n", ":2: this row has 5 of 6 fields, and ends before weight_string"},
        {"q 1 60 0 x 1 2GB\n", ":1: \"2GB\" is left over"},
        {"q ten 60 0 x 1\n", ":1: num_idle: \"ten\" is not a whole number"},
        {"q -1 60 0 x 1\n", ":1: num_idle: \"-1\" is not a whole number"},
        {"q 1 0 0 x 1\n", ":1: avg_runtime: a job runs for at least a second"},
        {"q 1 4000d 0 x 1\n", ":1: avg_runtime: \"4000d\" is longer than ten years"},
        {"q 1 60 -5 x 1\n", ":1: splay: \"-5\" is not a time"},
        {"q 1 60 0 x 1,,2\n", ":1: weight_string: \"\" is not a whole number"},
        {"q 1 60 0 x 0\n", ":1: weight_string: \"0\" is not a whole number"},
        {"q 600000 60 0 x 1\nr 600000 60 0 x 1\n", ":2: the rows keep more than 1000000 jobs"},
        {"q\x1b 1 60 0 x 1\n", ":1: this line holds the invisible character U+001B"},
        {HEADER "memroy\n", ":1: unknown column \"memroy\""},
        {HEADER "memory request_memory\n", ":1: the column request_memory is there twice"},
        {"queue num_idle splay\n", ":1: the header lacks the column avg_runtime"},
        {HEADER "memory\nq 1 60 lots\n", ":2: memory: \"lots\" is not a size"},
        {HEADER "rank\nq 1 60 Cpus +\n", ":2: rank: cannot read `Cpus +`"},
        {HEADER "requirements\nq 1 60 \"Cpus > 1\"\n", ":2: requirements: \"Cpus > 1\" is only a"},
        {HEADER "active\nq 1 60 2-6h\n", ":2: active: give both ends of \"2-6h\" a unit"},
        {HEADER "active\nq 1 60 1h-3h,2h-\n", ":2: active: \"2h-\" begins before the previous"},
        {HEADER "files\nq 1 60 2001\n", ":2: files: \"2001\" is not a whole number"},
        {HEADER "files total_files\nq 1 60 3 2\n", ":2: files: a job cannot read 3 of 2"},
        {HEADER "file_size\nq 1 60 0\n", ":2: file_size: \"0\" is not a size"},
        {HEADER "popularity\nq 1 60 nan\n", ":2: popularity: \"nan\" is not a number"},
        {HEADER "slowdown\nq 1 60 2\n", ":2: slowdown: give factors for the rack,"},
        {HEADER "slowdown\nq 1 60 1,0.5,2\n", ":2: slowdown: \"0.5\" is not a number from 1"},
        {HEADER "files replicas\nq 1 60 1 1\nq 1 60 1 2\n", ":3: line 2 gives the dataset q"},
        {HEADER "files total_files replicas\nq 1 60 1 6000000 2\n", ":2: the rows' files have"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++) {
        struct error err;
        g_assert_null(workload_from_feeder(context, input(refusals[i].text), 1, 0, &err));
        assert_refused(&err, refusals[i].message);
    }
}

void add_feeder_tests(void)
{
    add_test("/inputs/feeder/racf-table", test_racf_table);
    add_test("/inputs/feeder/draws", test_draws);
    add_test("/inputs/feeder/seeds", test_seeds);
    add_test("/inputs/feeder/rows-are-independent", test_rows_are_independent);
    add_test("/inputs/feeder/optional-columns", test_optional_columns);
    add_test("/inputs/feeder/active-times", test_active_times);
    add_test("/inputs/feeder/misfits", test_misfits);
    add_test("/inputs/feeder/untidy-table", test_untidy_table);
    add_test("/inputs/feeder/files-differ", test_files_differ);
    add_test("/inputs/feeder/popularity", test_popularity);
    add_test("/inputs/feeder/file-columns", test_file_columns);
    add_test("/inputs/feeder/refusals", test_refusals);
}
