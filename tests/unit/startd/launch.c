/* From a job's ad and a slot's to a process's arguments and environment. */
#include "startd/launch/launch.h"

#include <signal.h>

#include "classad/files.h"

#define JOB "Cmd = \"/bin/x\"\nIwd = \"/work\"\nRequestMemory = 100\n"
#define SLOT "Name = \"slot1_2@node\"\nCpus = 4\nMemory = 512\nOs = \"Debian 12\"\n"

struct attempt {
    enum hold_code hold;
    struct error err;
};

static struct classad *ad_of(struct classad_context *context, const char *text)
{
    struct classad_error fault;
    struct classad *ad = classad_decode(context, text, strlen(text), &fault);
    g_assert_nonnull(ad);
    return ad;
}

static struct launch *try_launch(const char *job_text, const char *slot_text,
                                 struct attempt *attempt)
{
    OWNED(classad_context) *context = classad_context_create(1);
    OWNED(classad) *job = ad_of(context, job_text);
    OWNED(classad) *slot = ad_of(context, slot_text);
    return launch_create(&(struct launch_request){job, slot, "/scratch", .now_ms = 0},
                         &attempt->hold, &attempt->err);
}

static struct launch *launch_of(const char *job, const char *slot)
{
    struct attempt attempt;
    struct launch *launch = try_launch(job, slot, &attempt);
    if (!launch)
        g_error("%s", attempt.err.cause);
    return launch;
}

static const char *content_of(const struct launch *launch, const char *name)
{
    for (size_t i = 0; i < launch->files->len; i++)
        if (g_str_equal(g_array_index(launch->files, struct launch_file, i).name, name))
            return g_array_index(launch->files, struct launch_file, i).content;
    return NULL;
}

#define EXPECT_VARIABLE(launch, name, value)                                                       \
    g_assert_cmpstr(g_environ_getenv((launch)->environment, name), ==, value)

static void test_a_job_whose_files_travel(void)
{
    OWNED(launch) *launch =
        launch_of(JOB "ShouldTransferFiles = \"YES\"\nIn = \"d/in\"\nOut = \"o\"\n"
                      "Err = \"/tmp/e\"\nTransferErr = false\n",
                  SLOT);
    g_assert_cmpstr(launch->directory, ==, "/scratch");
    g_assert_cmpstr(launch->arguments[0], ==, "/scratch/x");
    g_assert_cmpstr(launch->input, ==, "/scratch/in");
    g_assert_cmpstr(launch->output, ==, "_condor_stdout");
    g_assert_cmpstr(launch->error, ==, "/tmp/e");
    g_assert_nonnull(launch->cargo);
}

static void test_a_bare_job(void)
{
    OWNED(launch) *launch = launch_of(JOB, SLOT);
    g_assert_cmpstrv(launch->arguments, ((const char *[]){"/bin/x", NULL}));
    g_assert_cmpstr(launch->directory, ==, "/work");
    g_assert_cmpstr(launch->output, ==, "/dev/null");
    g_assert_cmpint(launch->stop_signal, ==, SIGTERM);
    g_assert_nonnull(strstr(content_of(launch, ".job.ad"), "Cmd = \"/bin/x\"\n"));
    g_assert_nonnull(strstr(content_of(launch, ".machine.ad"), "Cpus = 4\n"));
    EXPECT_VARIABLE(launch, "PATH", "/usr/local/bin:/usr/bin:/bin");
    EXPECT_VARIABLE(launch, "_CONDOR_SLOT", "slot1_2");
    EXPECT_VARIABLE(launch, "_CONDOR_JOB_AD", "/scratch/.job.ad");
    EXPECT_VARIABLE(launch, "TMPDIR", "/scratch");
    EXPECT_VARIABLE(launch, "OMP_NUM_THREADS", "4");
    EXPECT_VARIABLE(launch, "CUDA_VISIBLE_DEVICES", NULL);
}

static void test_arguments_and_macros(void)
{
    static const char *const examples[][2] = {
        {"Args = \"a  'b c'\"", "a|'b|c'"},
        {"Arguments = \"a 'b c' '' it''''s\"\nArgs = \"unused\"", "a|b c||it's"},
        {"Args = \"-m$$(memory)M $$(Os)\"", "-m512M|Debian|12"},
        {"Arguments = \"'$$(Os)'\"", "Debian 12"},
        {"Args = \"$$(Cpus:1) $$(Rack:a:b) x$$(Rack:)\"", "4|a:b|x"},
        {"Args = \"$$([TARGET.Memory - MY.RequestMemory])\"", "412"},
        {"Args = \"$$([strcat({\\\"])\\\"}[0])])\"", "])"},
        {"Args = \"$$(DOLLARDOLLAR)(Cpus) $$ $(Cpus)\"", "$$(Cpus)|$$|$(Cpus)"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        g_autofree char *job = g_strconcat(JOB, examples[i][0], "\n", NULL);
        OWNED(launch) *launch = launch_of(job, SLOT);
        g_autofree char *joined = g_strjoinv("|", launch->arguments + 1);
        g_assert_cmpstr(joined, ==, examples[i][1]);
    }
}

static void test_the_job_chooses_all_but_its_whereabouts(void)
{
    OWNED(launch) *launch = launch_of(JOB "Out = \"o.$$(Cpus)\"\nEnvironment = \"PATH=/p "
                                          "OMP_NUM_THREADS=1 _CONDOR_SLOT=mine OS=$$(Os)\"\n",
                                      SLOT);
    g_assert_cmpstr(launch->output, ==, "o.4");
    EXPECT_VARIABLE(launch, "PATH", "/p");
    EXPECT_VARIABLE(launch, "OMP_NUM_THREADS", "1");
    EXPECT_VARIABLE(launch, "MKL_NUM_THREADS", "4");
    EXPECT_VARIABLE(launch, "_CONDOR_SLOT", "slot1_2");
    EXPECT_VARIABLE(launch, "OS", "Debian 12");
}

static void test_a_job_sees_only_its_gpus(void)
{
    const char *job = JOB "Environment = \"CUDA_VISIBLE_DEVICES=0\"\n";
    OWNED(launch) *with = launch_of(job, SLOT "MachineResources = \"Cpus GPUs\"\nTotalGPUs = 4\n"
                                              "GPUs = 2\nAssignedGPUs = \"CUDA1,GPU-ab\"\n");
    EXPECT_VARIABLE(with, "CUDA_VISIBLE_DEVICES", "1,GPU-ab");
    EXPECT_VARIABLE(with, "_CONDOR_AssignedGPUs", "CUDA1,GPU-ab");
    OWNED(launch) *without = launch_of(job, SLOT "TotalGPUs = 4\nGPUs = 0\n");
    EXPECT_VARIABLE(without, "CUDA_VISIBLE_DEVICES", "");
}

static void test_a_job_is_told_where_its_data_is(void)
{
    static const char *const examples[][2] = {
        {"DataFiles = {\"b\", \"a 1\", \"c\"}\n"
         "LocalDataFiles = {{\"c\", \"\"}, {\"a 1\", \"/d/a 1\"}, {\"other\", \"/d/other\"}}\n",
         "b\t\na 1\t/d/a 1\nc\t\n"},
        {"DataFiles = {\"a\"}\n", "a\t\n"},
        {"DataFiles = {\"a\", 2}\nLocalDataFiles = {1, {}, {\"a\"}, {\"a\", 2}}\n", "a\t\n"},
        {"DataFiles = {\"a\\tb\", \"c\"}\nLocalDataFiles = {{\"c\", \"/d\\ne\"}}\n",
         "a?b\t\nc\t\n"},
        {"Environment = \"CROFT_DATA_FILES=/of/the/submitting/job\"\n", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        g_autofree char *job = g_strconcat(JOB, examples[i][0], NULL);
        OWNED(launch) *launch = launch_of(job, SLOT);
        g_assert_cmpstr(content_of(launch, ".data_files"), ==, examples[i][1]);
        EXPECT_VARIABLE(launch, "CROFT_DATA_FILES", examples[i][1] ? "/scratch/.data_files" : NULL);
    }
}

static void test_stop_signals(void)
{
    static const struct {
        const char *text;
        int number;
    } examples[] = {
        {"\"SIGUSR1\"", SIGUSR1}, {"\"int\"", SIGINT},     {"3", SIGQUIT},
        {"\"1\"", SIGHUP},        {"\"gently\"", SIGTERM}, {"999", SIGTERM},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        g_autofree char *job = g_strconcat(JOB "KillSig = ", examples[i].text, "\n", NULL);
        OWNED(launch) *launch = launch_of(job, SLOT);
        g_assert_cmpint(launch->stop_signal, ==, examples[i].number);
    }
}

static void test_faults_hold_the_job(void)
{
    static const struct {
        const char *job;
        enum hold_code hold;
        const char *reason;
    } examples[] = {
        {JOB "Args = \"a $$(Rack) b\"\n", HOLD_BAD_MATCH_MACRO,
         "Args: cannot fill in $$(Rack): it is undefined on this machine"},
        {JOB "Environment = \"A=$$([1/0])\"\n", HOLD_BAD_MATCH_MACRO, "evaluates to an error"},
        {JOB "Out = \"$$([1 +])\"\n", HOLD_BAD_MATCH_MACRO, "Out: cannot fill in $$([1 +])"},
        {JOB "In = \"$$(Cpus\"\n", HOLD_BAD_MATCH_MACRO, "it is not closed"},
        {JOB "Arguments = \"'a\"\n", HOLD_FAILED_TO_CREATE_PROCESS, "Arguments: "},
        {JOB "Err = 3\n", HOLD_FAILED_TO_CREATE_PROCESS, "Err is not a string"},
        {"Iwd = \"/work\"\n", HOLD_FAILED_TO_CREATE_PROCESS, "the job has no Cmd"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        struct attempt attempt;
        g_assert_null(try_launch(examples[i].job, SLOT, &attempt));
        g_assert_cmpint(attempt.hold, ==, examples[i].hold);
        g_assert_nonnull(strstr(attempt.err.cause, examples[i].reason));
    }
}

static void test_macros_cannot_swell_without_limit(void)
{
    g_autofree char *big = g_strnfill(1 << 20, 'x');
    g_autofree char *job =
        g_strconcat(JOB "Args = \"$$([Big])$$([Big])$$([Big])\"\nBig = \"", big, "\"\n", NULL);
    struct attempt attempt;
    g_assert_null(try_launch(job, SLOT, &attempt));
    g_assert_nonnull(strstr(attempt.err.cause, "more than a process can be given"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/startd/launch/a-bare-job", test_a_bare_job);
    g_test_add_func("/startd/launch/files-that-travel", test_a_job_whose_files_travel);
    g_test_add_func("/startd/launch/arguments-and-macros", test_arguments_and_macros);
    g_test_add_func("/startd/launch/the-job-chooses-all-but-its-whereabouts",
                    test_the_job_chooses_all_but_its_whereabouts);
    g_test_add_func("/startd/launch/a-job-sees-only-its-gpus", test_a_job_sees_only_its_gpus);
    g_test_add_func("/startd/launch/a-job-is-told-where-its-data-is",
                    test_a_job_is_told_where_its_data_is);
    g_test_add_func("/startd/launch/stop-signals", test_stop_signals);
    g_test_add_func("/startd/launch/faults-hold-the-job", test_faults_hold_the_job);
    g_test_add_func("/startd/launch/macros-cannot-swell-without-limit",
                    test_macros_cannot_swell_without_limit);
    return g_test_run();
}
