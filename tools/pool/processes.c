#include "tools/pool/processes.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/daemon/daemon.h"
#include "common/daemon/pid_file.h"
#include "common/host.h"

enum {
    READY_FD = 3,
    PATIENCE_MS = 5000, /* before the user is told what takes so long */
};

/* The way that news of the evicted jobs travels: the negotiator hears it from the startd, and
 * must still be there when the agent fetches it. */
static const enum pool_daemon stopping_order[POOL_DAEMON_COUNT] = {
    POOL_KEEPER, POOL_STARTD, POOL_AGENT, POOL_DEFRAG, POOL_NEGOTIATOR};

/* Also true for a zombie, which holds nothing any more. */
static bool await_exit(int pidfd, int limit_ms)
{
    return poll(&(struct pollfd){.fd = pidfd, .events = POLLIN}, 1, limit_ms) > 0;
}

/* kill() returns before its victim has let go of its locks, but the signal shows at once. */
static bool was_killed(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", pid);
    g_autofree char *status = NULL;
    if (!g_file_get_contents(path, &status, NULL, NULL))
        return false;
    const char *pending = strstr(status, "\nShdPnd:");
    return pending && g_ascii_strtoull(strchr(pending, ':') + 1, NULL, 16) & 1U << (SIGKILL - 1);
}

pid_t processes_find(struct processes processes, enum pool_daemon daemon)
{
    pid_t pid = daemon_find(processes.host, pool_daemon_names[daemon]);
    int pidfd = pid ? pidfd_open(pid, 0) : -1;
    if (pidfd >= 0) {
        await_exit(pidfd, was_killed(pid) ? -1 : 0);
        close(pidfd);
    }
    return daemon_find(processes.host, pool_daemon_names[daemon]);
}

bool processes_lost(struct processes processes, enum pool_daemon daemon)
{
    g_autofree char *path =
        g_strdup_printf("%s/%s.pid", processes.host->run_dir, pool_daemon_names[daemon]);
    return !processes_find(processes, daemon) && g_file_test(path, G_FILE_TEST_EXISTS);
}

void processes_kill_outdated(struct processes processes, enum pool_daemon daemon)
{
    pid_t pid = processes_find(processes, daemon);
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
    g_autofree char *program = pid ? g_file_read_link(link, NULL) : NULL;
    if (program && g_str_has_suffix(program, " (deleted)"))
        kill(pid, SIGKILL);
}

static void leave_session(UNUSED void *arg)
{
    setsid();
}

static void depend_on_parent(void *arg)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    leave_session(arg);
}

/* Of our descriptors the daemon gets only stderr, which it gives up when it is ready. */
static bool spawn(struct processes processes, const char *name, GSpawnChildSetupFunc prepare,
                  int ready_fd, GPid *pid, struct error *err)
{
    g_autofree char *program = host_program_path(name);
    g_autofree char *ready_option = g_strdup_printf("--ready-fd=%d", READY_FD);
    const char *argv[] = {program, ready_option, processes.config_path ? "--config" : NULL,
                          processes.config_path, NULL};
    g_autoptr(GError) failure = NULL;
    return g_spawn_async_with_pipes_and_fds(
               NULL, argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL, prepare,
               NULL, -1, -1, -1, &ready_fd, &(int){READY_FD}, 1, pid, NULL, NULL, NULL, &failure) ||
           error_set(err, "cannot start %s: %s", program, failure->message);
}

static bool await_ready(const char *name, pid_t pid, int ready_fd, struct error *err)
{
    char byte = 0;
    if (read(ready_fd, &byte, 1) == 1)
        return true;
    int status = 0;
    if (waitpid(pid, &status, 0) == pid && WIFSIGNALED(status))
        return error_set(err, "the %s did not start: %s", name, g_strsignal(WTERMSIG(status)));
    return error_set(err, "the %s did not start", name);
}

static bool start(struct processes processes, enum pool_daemon daemon, GSpawnChildSetupFunc prepare,
                  struct error *err)
{
    int ready[2];
    if (pipe2(ready, O_CLOEXEC) != 0)
        return error_errno(err, "cannot create a pipe");
    const char *name = pool_daemon_names[daemon];
    GPid pid = 0;
    bool spawned = spawn(processes, name, prepare, ready[1], &pid, err);
    close(ready[1]);
    bool started = spawned && await_ready(name, pid, ready[0], err);
    close(ready[0]);
    return started;
}

bool processes_start(struct processes processes, enum pool_daemon daemon, struct error *err)
{
    return start(processes, daemon, leave_session, err);
}

bool processes_start_dependent(struct processes processes, enum pool_daemon daemon,
                               struct error *err)
{
    return start(processes, daemon, depend_on_parent, err);
}

/* There is no time limit: a job may take MachineMaxVacateTime to leave. */
static bool stop(pid_t pid, const char *name, struct error *err)
{
    int pidfd = pidfd_open(pid, 0);
    bool signalled = pidfd >= 0 && pidfd_send_signal(pidfd, SIGTERM, NULL, 0) == 0;
    bool stopped = signalled || errno == ESRCH || error_errno(err, "cannot stop the %s", name);
    if (signalled && !await_exit(pidfd, PATIENCE_MS)) {
        fprintf(stderr, "Waiting for the %s, pid %d, to stop.\n", name, pid);
        await_exit(pidfd, -1);
    }
    if (pidfd >= 0)
        close(pidfd);
    return stopped;
}

/* A daemon under SIGSTOP would hold up not only its own end, but those that take leave of it. */
static void wake_all(struct processes processes)
{
    for (enum pool_daemon daemon = 0; daemon < POOL_DAEMON_COUNT; daemon++) {
        pid_t pid = processes_find(processes, daemon);
        if (pid)
            kill(pid, SIGCONT);
    }
}

bool processes_stop(struct processes processes, unsigned chosen, struct error *err)
{
    wake_all(processes);
    for (size_t i = 0; i < POOL_DAEMON_COUNT; i++) {
        enum pool_daemon daemon = stopping_order[i];
        pid_t pid = chosen & 1U << daemon ? processes_find(processes, daemon) : 0;
        if (pid && !stop(pid, pool_daemon_names[daemon], err))
            return false;
    }
    return true;
}

/* Two may be started at once; the pid file lets one through. */
void processes_provide_agent(struct processes processes)
{
    const struct host_settings *host = processes.host;
    if (!roster_pool_is_shared(host) || geteuid() == 0 || pid_file_holder(host->agent_dir, "agent"))
        return;
    struct error err;
    if (processes_start(processes, POOL_AGENT, &err) || pid_file_holder(host->agent_dir, "agent"))
        return;
    error_wrap(&err, NOWHERE,
               "warning: until the agent runs, no file is transferred and no event logged");
    error_report(&err);
}
