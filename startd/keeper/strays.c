#include "startd/keeper/strays.h"

#include <glib.h>
#include <signal.h>
#include <stdbool.h>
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

static bool reap_and_find_children(void)
{
    pid_t reaped = 0;
    while ((reaped = waitpid(-1, NULL, WNOHANG)) > 0)
        continue;
    return reaped == 0;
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
void strays_kill_descendants(void)
{
    sigset_t child_ended;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    while (reap_and_find_children()) {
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
