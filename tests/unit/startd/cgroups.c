/* What is written to cgroups and read from them, in directories that imitate the kernel's.
 * tests/test_confinement.py has the real thing. */
#include <sys/prctl.h>

#include "startd/keeper/cgroup_base.h"
#include "tests/unit/scratch.h"

/* cgroup DIR FILE...: the kernel would make these files along with the directory. */
#define SHELL_FUNCTIONS                                                                            \
    "set -e; cgroup() { d=$1; shift; mkdir -p $d; (cd $d; touch cgroup.procs $*); }; "             \
    "v2() { cgroup $* cgroup.controllers cgroup.subtree_control cgroup.type; }; "

#define V2_MOUNT "30 23 0:26 / v\\0402 rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
#define V2_TREE                                                                                    \
    "mkdir top; ln -s top 'v 2'; v2 top; rm top/cgroup.type; v2 top/unit; v2 top/unit/daemons; "   \
    "v2 top/unit/croft; v2 top/unit/croft/job memory.max memory.low memory.swap.max "              \
    "memory.oom.group cpu.weight; "
#define JOB "top/unit/croft/job/"

#define EXPECT_FILE(path, expected)                                                                \
    do {                                                                                           \
        g_autofree char *text = cgroup_read_text(".", path);                                       \
        g_assert_cmpstr(text, ==, expected);                                                       \
    } while (0)

static void shell(const char *script)
{
    g_autofree char *all = g_strconcat(SHELL_FUNCTIONS, script, NULL);
    const char *arguments[] = {"/bin/sh", "-c", all, NULL};
    int status = -1;
    g_spawn_sync(NULL, (char **)arguments, NULL, 0, NULL, NULL, NULL, NULL, &status, NULL);
    g_assert_cmpint(status, ==, 0);
}

static void keep_note(void *said, UNUSED enum log_level level, const char *text)
{
    g_string_append_printf(said, "%s\n", text);
}

static struct cgroup job_in(const char *base_name, struct cgroup_view view, const char *complaint)
{
    g_autoptr(GString) said = g_string_new(NULL);
    AUTO_CGROUP base =
        cgroup_base_open(base_name, view, &(struct notes){keep_note, said, LOG_LEVEL_INFO});
    g_assert_cmpstr(said->str, ==, complaint);
    return cgroup_child(&base, "job");
}

static void create(const struct cgroup *job, struct cgroup_limits limits)
{
    struct error err;
    if (!cgroup_create(job, limits, &err))
        g_error("%s", err.cause);
}

static void test_v2_limits_in_a_delegated_cgroup(void)
{
    scratch_enter();
    prctl(PR_SET_NAME, "croft-test");
    shell(V2_TREE "printf '%s\\n' 1 $PPID >top/unit/cgroup.procs");
    AUTO_CGROUP job = job_in("croft", (struct cgroup_view){V2_MOUNT, "0::/unit\n"}, "");
    shell("grep -qxE \"($PPID)+\" top/unit/daemons/cgroup.procs");
    EXPECT_FILE("top/cgroup.subtree_control", "");
    EXPECT_FILE("top/unit/cgroup.subtree_control", "+memory\n+cpu\n");
    EXPECT_FILE("top/unit/croft/cgroup.subtree_control", "+memory\n+cpu\n");

    create(&job, (struct cgroup_limits){3, 32, MEMORY_POLICY_HARD});
    EXPECT_FILE(JOB "memory.max", "33554432\n");
    EXPECT_FILE(JOB "memory.swap.max", "0\n");
    EXPECT_FILE(JOB "memory.oom.group", "1\n");
    EXPECT_FILE(JOB "cpu.weight", "300\n");
    EXPECT_FILE(JOB "cgroup.subtree_control", "");
    g_auto(GStrv) doors = cgroup_doors(&job);
    g_assert_cmpstrv(doors, ((const char *[]){"v 2/unit/croft/job/cgroup.procs", NULL}));
}

static void test_v2_after_a_restart_and_with_a_soft_limit(void)
{
    scratch_enter();
    shell(V2_TREE);
    AUTO_CGROUP job = job_in("croft", (struct cgroup_view){V2_MOUNT, "0::/unit/daemons\n"}, "");
    create(&job, (struct cgroup_limits){256, 1, MEMORY_POLICY_SOFT});
    EXPECT_FILE(JOB "memory.max", "");
    EXPECT_FILE(JOB "memory.low", "1048576\n");
    EXPECT_FILE(JOB "cpu.weight", "10000\n");
}

static void test_v2_readings_under_an_absolute_base(void)
{
    scratch_enter();
    shell(V2_TREE "cd " JOB
                  "; printf 'usage_usec 9000\nuser_usec 7000\nsystem_usec 2000\n' >cpu.stat;"
                  "printf 'anon_thp 1\nanon 4096\nfile 10240\nshmem 2048\n' >memory.stat;"
                  "echo 20480 >memory.peak; printf 'oom 0\noom_kill 1\n' >memory.events");
    AUTO_CGROUP job = job_in("/unit/croft", (struct cgroup_view){V2_MOUNT, "0::/other\n"}, "");
    EXPECT_FILE("top/cgroup.subtree_control", "+memory\n+cpu\n");
    struct cgroup_reading reading = cgroup_read(&job);
    g_assert_cmpint(reading.user_cpu_ms, ==, 7);
    g_assert_cmpint(reading.system_cpu_ms, ==, 2);
    g_assert_cmpint(reading.resident_kib, ==, 6);
    g_assert_cmpint(reading.cache_kib, ==, 8);
    g_assert_cmpint(reading.peak_kib, ==, 20);
    g_assert_false(reading.ran_out); /* it was the machine that did */
    shell("printf 'oom 1\noom_kill 1\n' >" JOB "memory.events");
    g_assert_true(cgroup_read(&job).ran_out);
}

static void test_v1_in_a_container_that_lacks_a_controller(void)
{
    scratch_enter();
    shell("cgroup m/croft/job memory.limit_in_bytes memory.memsw.limit_in_bytes memory.swappiness;"
          "cgroup c/croft/job cpu.shares");
    struct cgroup_view view = {
        "1 1 0:1 / s rw - cgroup cgroup rw,cpuset\n"
        "2 1 0:2 /box c rw - cgroup cgroup rw,cpu,cpuacct\n"
        "3 1 0:3 /box m rw - cgroup cgroup rw,memory\n",
        "3:cpuset:/\n2:cpu,cpuacct:/box\n1:memory:/box\n",
    };
    AUTO_CGROUP job = job_in(
        "croft", view, "jobs get no cgroup for killing (neither v2 nor v1's freezer is mounted)\n");
    create(&job, (struct cgroup_limits){2, 1, MEMORY_POLICY_HARD});
    EXPECT_FILE("m/croft/job/memory.limit_in_bytes", "1048576\n");
    EXPECT_FILE("m/croft/job/memory.memsw.limit_in_bytes", "1048576\n");
    EXPECT_FILE("m/croft/job/memory.swappiness", "0\n");
    EXPECT_FILE("c/croft/job/cpu.shares", "2048\n");
    g_auto(GStrv) doors = cgroup_doors(&job);
    g_assert_cmpuint(g_strv_length(doors), ==, 2);

    shell("touch m/croft/job/memory.soft_limit_in_bytes");
    create(&job, (struct cgroup_limits){0, 2, MEMORY_POLICY_SOFT});
    EXPECT_FILE("m/croft/job/memory.soft_limit_in_bytes", "2097152\n");

    struct error err;
    shell("rm c/croft/job/cpu.shares");
    g_assert_false(cgroup_create(&job, (struct cgroup_limits){.cpus = 1}, &err));
    g_assert_nonnull(strstr(err.cause, "cannot write 1024 to c/croft/job/cpu.shares"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/startd/cgroups/v2-limits", test_v2_limits_in_a_delegated_cgroup);
    g_test_add_func("/startd/cgroups/v2-restart", test_v2_after_a_restart_and_with_a_soft_limit);
    g_test_add_func("/startd/cgroups/v2-readings", test_v2_readings_under_an_absolute_base);
    g_test_add_func("/startd/cgroups/v1-container", test_v1_in_a_container_that_lacks_a_controller);
    return g_test_run();
}
