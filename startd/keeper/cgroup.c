#include "startd/keeper/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    KIB = 1 << 10,
    MIB = 1 << 20,
    REMOVAL_ROUNDS = 200,
    REMOVAL_PAUSE_US = 10000,
    V1_LIMIT_SLACK = 4 * MIB, /* pages are charged in batches, so a peak can fall short */
};

/* A file with one number, or with lines of a key and a number. */
struct counter {
    const char *file;
    const char *key;
};

/* The two versions' names for the same things. */
static const struct dialect {
    const char *hard_limit, *soft_limit, *share;
    int64_t share_per_core, greatest_share;
    struct counter user_time, system_time;
    int64_t time_per_ms;
    struct counter anonymous, shared, files, peak, kills;
} v1 =
    {
        .hard_limit = "memory.limit_in_bytes",
        .soft_limit = "memory.soft_limit_in_bytes",
        .share = "cpu.shares",
        .share_per_core = 1024,
        .greatest_share = 262144,
        .user_time = {.file = "cpuacct.usage_user"},
        .system_time = {.file = "cpuacct.usage_sys"},
        .time_per_ms = 1000000,
        .anonymous = {"memory.stat", "total_rss"},
        .shared = {"memory.stat", "total_shmem"},
        .files = {"memory.stat", "total_cache"},
        .peak = {.file = "memory.max_usage_in_bytes"},
        .kills = {"memory.oom_control", "oom_kill"},
},
  v2 = {
      .hard_limit = "memory.max",
      .soft_limit = "memory.low",
      .share = "cpu.weight",
      .share_per_core = 100,
      .greatest_share = 10000,
      .user_time = {"cpu.stat", "user_usec"},
      .system_time = {"cpu.stat", "system_usec"},
      .time_per_ms = 1000,
      .anonymous = {"memory.stat", "anon"},
      .shared = {"memory.stat", "shmem"},
      .files = {"memory.stat", "file"},
      .peak = {.file = "memory.peak"},
      .kills = {"memory.events", "oom_kill"},
};

/* Files */

bool cgroup_has_file(const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    return access(path, F_OK) == 0;
}

static const struct dialect *dialect_of(const char *directory)
{
    return cgroup_has_file(directory, "cgroup.controllers") ? &v2 : &v1;
}

bool cgroup_write(const char *directory, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool written = write(fd, text, strlen(text)) > 0;
    close(fd);
    return written;
}

static bool set_number(const char *directory, const char *name, int64_t number, struct error *err)
{
    g_autofree char *text = g_strdup_printf("%" PRId64 "\n", number);
    return cgroup_write(directory, name, text) ||
           error_errno(err, "cannot write %" PRId64 " to %s/%s", number, directory, name);
}

char *cgroup_read_text(const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

static int64_t count(const char *directory, struct counter counter)
{
    g_autofree char *text = cgroup_read_text(directory, counter.file);
    if (!counter.key)
        return g_ascii_strtoll(text, NULL, 10);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        if (g_str_equal(strsep(&line, " "), counter.key) && line)
            return g_ascii_strtoll(line, NULL, 10);
    return 0;
}

/* Naming and making */

void cgroup_clear(struct cgroup *cgroup)
{
    for (int role = 0; role < CGROUP_ROLE_COUNT; role++)
        g_clear_pointer(&cgroup->directories[role], g_free);
}

struct cgroup cgroup_child(const struct cgroup *parent, const char *name)
{
    struct cgroup child = {0};
    for (int role = 0; role < CGROUP_ROLE_COUNT; role++)
        if (parent->directories[role])
            child.directories[role] = g_build_filename(parent->directories[role], name, NULL);
    return child;
}

/* Whether the role has a directory that no earlier one has. */
static bool is_distinct(const struct cgroup *cgroup, int role)
{
    for (int earlier = 0; earlier < role; earlier++)
        if (g_strcmp0(cgroup->directories[earlier], cgroup->directories[role]) == 0)
            return false;
    return cgroup->directories[role] != NULL;
}

char **cgroup_doors(const struct cgroup *cgroup)
{
    char **doors = g_new0(char *, CGROUP_ROLE_COUNT + 1);
    for (int role = 0, found = 0; role < CGROUP_ROLE_COUNT; role++)
        if (is_distinct(cgroup, role))
            doors[found++] = g_build_filename(cgroup->directories[role], "cgroup.procs", NULL);
    return doors;
}

static bool make_directory(const char *path)
{
    return mkdir(path, ACCESSPERMS & ~(S_IWGRP | S_IWOTH)) == 0 || errno == EEXIST;
}

bool cgroup_delegate(const char *directory, enum cgroup_role role)
{
    static const char *const switches[CGROUP_ROLE_COUNT] = {
        [CGROUP_MEMORY] = "+memory\n",
        [CGROUP_CPU_SHARE] = "+cpu\n",
    };
    return make_directory(directory) &&
           (dialect_of(directory) == &v1 || !switches[role] ||
            cgroup_write(directory, "cgroup.subtree_control", switches[role]));
}

/* Another pool's keeper may have removed the base. A leftover would bring its counters along. */
static bool make_directories(const struct cgroup *cgroup, struct error *err)
{
    for (int role = 0; role < CGROUP_ROLE_COUNT; role++) {
        const char *directory = cgroup->directories[role];
        if (!directory)
            continue;
        g_autofree char *base = g_path_get_dirname(directory);
        if (is_distinct(cgroup, role))
            rmdir(directory);
        if (!cgroup_delegate(base, role) || !make_directory(directory))
            return error_errno(err, "cannot make the cgroup %s", directory);
    }
    return true;
}

/* The files for swap are missing where the kernel does not count it. */
static bool forbid_swapping(const char *directory, int64_t bytes, struct error *err)
{
    if (cgroup_has_file(directory, "memory.swap.max"))
        return set_number(directory, "memory.swap.max", 0, err);
    if (cgroup_has_file(directory, "memory.memsw.limit_in_bytes") &&
        !set_number(directory, "memory.memsw.limit_in_bytes", bytes, err))
        return false;
    return dialect_of(directory) == &v2 || set_number(directory, "memory.swappiness", 0, err);
}

static bool limit_memory(const char *directory, struct cgroup_limits limits, struct error *err)
{
    if (!directory || limits.memory_mib <= 0 || limits.memory_policy == MEMORY_POLICY_NONE)
        return true;
    const struct dialect *dialect = dialect_of(directory);
    int64_t bytes = limits.memory_mib * MIB;
    if (limits.memory_policy == MEMORY_POLICY_SOFT)
        return set_number(directory, dialect->soft_limit, bytes, err);
    return set_number(directory, dialect->hard_limit, bytes, err) &&
           forbid_swapping(directory, bytes, err) &&
           (dialect == &v1 || set_number(directory, "memory.oom.group", 1, err));
}

static bool share_cores(const char *directory, int64_t cpus, struct error *err)
{
    if (!directory || cpus <= 0)
        return true;
    const struct dialect *dialect = dialect_of(directory);
    return set_number(directory, dialect->share,
                      MIN(cpus * dialect->share_per_core, dialect->greatest_share), err);
}

bool cgroup_create(const struct cgroup *cgroup, struct cgroup_limits limits, struct error *err)
{
    return make_directories(cgroup, err) &&
           limit_memory(cgroup->directories[CGROUP_MEMORY], limits, err) &&
           share_cores(cgroup->directories[CGROUP_CPU_SHARE], limits.cpus, err);
}

/* Measuring */

static void read_time(const char *directory, struct cgroup_reading *reading)
{
    const struct dialect *dialect = dialect_of(directory);
    reading->user_cpu_ms = count(directory, dialect->user_time) / dialect->time_per_ms;
    reading->system_cpu_ms = count(directory, dialect->system_time) / dialect->time_per_ms;
}

/* Kills are counted too when it is the whole machine that has run out. */
static bool reached_limit(const char *directory)
{
    if (dialect_of(directory) == &v2)
        return count(directory, (struct counter){"memory.events", "oom"}) > 0;
    return count(directory, v1.peak) + V1_LIMIT_SLACK >=
           count(directory, (struct counter){.file = v1.hard_limit});
}

static void read_memory(const char *directory, struct cgroup_reading *reading)
{
    const struct dialect *dialect = dialect_of(directory);
    int64_t shared = count(directory, dialect->shared);
    reading->resident_kib = (count(directory, dialect->anonymous) + shared) / KIB;
    reading->cache_kib = MAX(count(directory, dialect->files) - shared, 0) / KIB;
    reading->ran_out = count(directory, dialect->kills) > 0 && reached_limit(directory);
    reading->peak_kib = count(directory, dialect->peak) / KIB;
}

struct cgroup_reading cgroup_read(const struct cgroup *cgroup)
{
    struct cgroup_reading reading = {0};
    if (cgroup->directories[CGROUP_CPU_TIME])
        read_time(cgroup->directories[CGROUP_CPU_TIME], &reading);
    if (cgroup->directories[CGROUP_MEMORY])
        read_memory(cgroup->directories[CGROUP_MEMORY], &reading);
    return reading;
}

/* Killing */

static void set_frozen(const char *directory, bool frozen)
{
    if (dialect_of(directory) == &v2)
        cgroup_write(directory, "cgroup.freeze", frozen ? "1" : "0");
    else
        cgroup_write(directory, "freezer.state", frozen ? "FROZEN" : "THAWED");
}

/* A frozen process cannot fork, or leave its pid to a stranger. */
static void kill_one_by_one(const char *directory)
{
    set_frozen(directory, true);
    g_autofree char *list = cgroup_read_text(directory, "cgroup.procs");
    char *rest = list;
    for (pid_t pid; (pid = (pid_t)g_ascii_strtoll(rest, &rest, 10)) > 1;)
        kill(pid, SIGKILL);
    set_frozen(directory, false);
}

bool cgroup_kill(const struct cgroup *cgroup)
{
    const char *directory = NULL;
    for (int role = 0; !directory && role < CGROUP_ROLE_COUNT; role++)
        directory = cgroup->directories[role];
    if (!directory || count(directory, (struct counter){.file = "cgroup.procs"}) == 0)
        return false;
    if (!cgroup_write(directory, "cgroup.kill", "1"))
        kill_one_by_one(directory);
    return true;
}

static bool remove_directories(const struct cgroup *cgroup)
{
    bool gone = true;
    for (int role = 0; role < CGROUP_ROLE_COUNT; role++)
        if (is_distinct(cgroup, role))
            gone &= rmdir(cgroup->directories[role]) == 0 || errno == ENOENT;
    return gone;
}

bool cgroup_remove(const struct cgroup *cgroup)
{
    for (int round = 0; round < REMOVAL_ROUNDS; round++) {
        if (!cgroup_kill(cgroup) && remove_directories(cgroup))
            return true;
        g_usleep(REMOVAL_PAUSE_US);
    }
    return false;
}
