#include "startd/keeper/family.h"

#include <signal.h>
#include <unistd.h>

#include "common/instant.h"

enum {
    ROUND_LIMIT = 10 /* for processes that leave their group while we look */
};

/* Of /proc/<pid>/stat, counted from the one after the name. */
enum field {
    FIELD_USER_TICKS = 11,
    FIELD_SYSTEM_TICKS,
    FIELD_REAPED_USER_TICKS,
    FIELD_REAPED_SYSTEM_TICKS,
    FIELD_IMAGE_BYTES = 20,
    FIELD_RESIDENT_PAGES,
    FIELD_COUNT,
};

static void add_children_of_thread(GArray *pids, const char *threads, const char *thread)
{
    g_autofree char *path = g_build_filename(threads, thread, "children", NULL);
    g_autofree char *list = NULL;
    if (!g_file_get_contents(path, &list, NULL, NULL))
        return;
    char *rest = list;
    for (pid_t pid; (pid = (pid_t)g_ascii_strtoll(rest, &rest, 10)) > 1;)
        g_array_append_val(pids, pid);
}

/* The shepherd comes first, and a parent before its children. */
static GArray *list_family(pid_t shepherd)
{
    GArray *pids = g_array_new(false, false, sizeof(pid_t));
    g_array_append_val(pids, shepherd);
    for (guint i = 0; i < pids->len; i++) {
        g_autofree char *path = g_strdup_printf("/proc/%d/task", g_array_index(pids, pid_t, i));
        g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
        for (const char *thread; threads && (thread = g_dir_read_name(threads));)
            add_children_of_thread(pids, path, thread);
    }
    return pids;
}

/* By process group, since no fork slips past a signal to a group. */
static void signal_new_groups(pid_t shepherd, int signal_number, GHashTable *signalled)
{
    g_autoptr(GArray) pids = list_family(shepherd);
    for (guint i = 1; i < pids->len; i++) {
        pid_t group = getpgid(g_array_index(pids, pid_t, i));
        if (group > 1 && group != shepherd && g_hash_table_add(signalled, GINT_TO_POINTER(group)))
            killpg(group, signal_number);
    }
}

void family_signal(pid_t shepherd, int signal_number)
{
    g_autoptr(GHashTable) signalled = g_hash_table_new(NULL, NULL);
    for (int round = 0; round < ROUND_LIMIT; round++) {
        guint before = g_hash_table_size(signalled);
        signal_new_groups(shepherd, signal_number, signalled);
        if (g_hash_table_size(signalled) == before)
            return;
    }
}

/* Leaves them zero if the process has gone. */
static void read_fields(pid_t pid, int64_t fields[FIELD_COUNT])
{
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid);
    g_autofree char *line = NULL;
    const char *name_end = g_file_get_contents(path, &line, NULL, NULL) ? strrchr(line, ')') : NULL;
    g_auto(GStrv) words = g_strsplit(name_end ? name_end + strlen(") ") : "", " ", FIELD_COUNT + 1);
    for (int i = 0; i < FIELD_COUNT && words[i]; i++)
        fields[i] = g_ascii_strtoll(words[i], NULL, 10);
}

/* The shepherd counts only for the time of the orphans that it has reaped. */
void family_measure(pid_t shepherd, Keeper__Usage *usage)
{
    g_autoptr(GArray) pids = list_family(shepherd);
    int64_t ticks = 0;
    for (guint i = 0; i < pids->len; i++) {
        int64_t fields[FIELD_COUNT] = {0};
        read_fields(g_array_index(pids, pid_t, i), fields);
        ticks += fields[FIELD_REAPED_USER_TICKS] + fields[FIELD_REAPED_SYSTEM_TICKS];
        if (i == 0)
            continue;
        ticks += fields[FIELD_USER_TICKS] + fields[FIELD_SYSTEM_TICKS];
        usage->image_kib += fields[FIELD_IMAGE_BYTES] / 1024;
        usage->resident_kib += fields[FIELD_RESIDENT_PAGES] * (sysconf(_SC_PAGESIZE) / 1024);
    }
    usage->cpu_ms += ticks * MS_PER_S / sysconf(_SC_CLK_TCK);
}

static int64_t sum_of_lines(pid_t pid, const char *file, const char *const *keys)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, file);
    g_autofree char *text = NULL;
    int64_t sum = 0;
    g_file_get_contents(path, &text, NULL, NULL);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        if (g_strv_contains(keys, strsep(&line, ":")) && line)
            sum += g_ascii_strtoll(line, NULL, 10);
    return sum;
}

/* A process can hide its maps from its own user, and is then charged in full. */
int64_t family_own_memory_kib(pid_t shepherd)
{
    static const char *const shares[] = {"Pss_Anon", "Pss_Shmem", "SwapPss", NULL};
    static const char *const wholes[] = {"RssAnon", "RssShmem", "VmSwap", NULL};
    g_autoptr(GArray) pids = list_family(shepherd);
    int64_t total_kib = 0;
    for (guint i = 1; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        int64_t share_kib = sum_of_lines(pid, "smaps_rollup", shares);
        total_kib += share_kib ? share_kib : sum_of_lines(pid, "status", wholes);
    }
    return total_kib;
}
