#include "startd/keeper/strays.h"

#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SWEEP_LIMIT = 10, /* for processes that fork while we look */
    CHILD_PATIENCE_NS = 100 * 1000 * 1000,
};

/* 0 unless `text` is a process id. */
static pid_t parse_pid(const char *text)
{
    guint64 pid = 0;
    return g_ascii_string_to_unsigned(text, 10, 2, G_MAXINT32, &pid, NULL) ? (pid_t)pid : 0;
}

pid_t strays_reap(int *status, struct rusage *total)
{
    struct rusage usage = {0};
    pid_t pid = wait4(-1, status, WNOHANG, &usage);
    timeradd(&total->ru_utime, &usage.ru_utime, &total->ru_utime);
    timeradd(&total->ru_stime, &usage.ru_stime, &total->ru_stime);
    total->ru_maxrss = MAX(total->ru_maxrss, usage.ru_maxrss);
    return pid;
}

/* A child's pid stays its own until it is reaped. Its group goes too: that is one signal, which
 * even a job that forks without end cannot outrun. */
static void kill_children(void)
{
    g_autofree char *list = NULL;
    if (!g_file_get_contents("/proc/thread-self/children", &list, NULL, NULL))
        return;
    g_auto(GStrv) words = g_strsplit(list, " ", -1);
    for (char **word = words; *word; word++) {
        pid_t pid = parse_pid(*word);
        pid_t group = pid ? getpgid(pid) : -1;
        if (group > 1 && group != getpgrp())
            killpg(group, SIGKILL);
        if (pid)
            kill(pid, SIGKILL);
    }
}

/* The children of each that dies become ours, and are found in the next round. */
void strays_kill_descendants(struct rusage *total)
{
    sigset_t child_ended;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    for (pid_t reaped; (reaped = strays_reap(NULL, total)) >= 0;) {
        if (reaped > 0)
            continue;
        kill_children();
        sigtimedwait(&child_ended, NULL, &(struct timespec){.tv_nsec = CHILD_PATIENCE_NS});
    }
}

static bool has_variable(pid_t pid, const char *entry)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/environ", pid);
    g_autofree char *entries = NULL;
    gsize length = 0;
    if (!g_file_get_contents(path, &entries, &length, NULL))
        return false;
    for (const char *at = entries; at < entries + length; at += strlen(at) + 1)
        if (strcmp(at, entry) == 0)
            return true;
    return false;
}

static bool sweep(const char *mark)
{
    bool found = false;
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    for (const char *name; processes && (name = g_dir_read_name(processes));) {
        pid_t pid = parse_pid(name);
        pid_t group = pid && has_variable(pid, mark) ? getpgid(pid) : -1;
        if (group > 1 && group != getpgrp())
            found |= killpg(group, SIGKILL) == 0;
    }
    return found;
}

void strays_kill_marked(const char *scratch_dir)
{
    g_autofree char *mark = g_strconcat("_CONDOR_SCRATCH_DIR=", scratch_dir, NULL);
    for (int round = 0; round < SWEEP_LIMIT && sweep(mark); round++)
        continue;
}
