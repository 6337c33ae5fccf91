#include "tools/pool/personal.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/daemon/daemon.h"

enum {
    READY_FD = 3,
    PATIENCE_MS = 5000, /* before the user is told what takes so long */
};

const char *const pool_daemon_names[POOL_DAEMON_COUNT] = {
    [POOL_NEGOTIATOR] = "negotiator", [POOL_DEFRAG] = "defrag", [POOL_KEEPER] = "keeper",
    [POOL_STARTD] = "startd",         [POOL_AGENT] = "agent",
};

/* The way that news of the evicted jobs travels: the negotiator hears it from the startd, and
 * must still be there when the agent fetches it. */
static const enum pool_daemon stopping_order[POOL_DAEMON_COUNT] = {
    POOL_KEEPER, POOL_STARTD, POOL_AGENT, POOL_DEFRAG, POOL_NEGOTIATOR};

struct personal_pool *personal_pool_at(const char *directory, struct error *err)
{
    char *real = realpath(directory, NULL);
    if (!real) {
        error_at(err, (struct origin){directory, 0}, "%s", g_strerror(errno));
        return NULL;
    }
    struct personal_pool *pool = g_new(struct personal_pool, 1);
    *pool = (struct personal_pool){
        .directory = real,
        .config_path = g_build_filename(real, "croft_config", NULL),
        .host.log_dir = g_build_filename(real, "log", NULL),
        .host.spool_dir = g_build_filename(real, "spool", NULL),
        .host.execute_dir = g_build_filename(real, "execute", NULL),
        .host.run_dir = g_build_filename(real, "run", NULL),
        .lock = -1,
    };
    return pool;
}

void personal_pool_destroy(struct personal_pool *pool)
{
    if (!pool)
        return;
    if (pool->lock >= 0)
        close(pool->lock);
    free(pool->directory);
    g_free(pool->config_path);
    g_free(pool->host.log_dir);
    g_free(pool->host.spool_dir);
    g_free(pool->host.execute_dir);
    g_free(pool->host.run_dir);
    g_free(pool);
}

bool personal_pool_lock(struct personal_pool *pool, struct error *err)
{
    g_autofree char *path = g_build_filename(pool->host.run_dir, "control.lock", NULL);
    pool->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return (pool->lock >= 0 && flock(pool->lock, LOCK_EX) == 0) ||
           error_errno(err, "cannot lock %s", path);
}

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

pid_t personal_pool_find(const struct personal_pool *pool, enum pool_daemon daemon)
{
    pid_t pid = daemon_find(&pool->host, pool_daemon_names[daemon]);
    int pidfd = pid ? pidfd_open(pid, 0) : -1;
    if (pidfd >= 0) {
        await_exit(pidfd, was_killed(pid) ? -1 : 0);
        close(pidfd);
    }
    return daemon_find(&pool->host, pool_daemon_names[daemon]);
}

bool personal_pool_lost(const struct personal_pool *pool, enum pool_daemon daemon)
{
    g_autofree char *path =
        g_strdup_printf("%s/%s.pid", pool->host.run_dir, pool_daemon_names[daemon]);
    return !personal_pool_find(pool, daemon) && g_file_test(path, G_FILE_TEST_EXISTS);
}

static char *program_beside_us(const char *name)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *directory = g_path_get_dirname(self ? self : "");
    return g_strdup_printf("%s/croft-%s", directory, name);
}

static void leave_session(UNUSED void *arg)
{
    setsid();
}

/* Of our descriptors the daemon gets only stderr, which it gives up when it is ready. */
static bool spawn(const struct personal_pool *pool, const char *name, int ready_fd, GPid *pid,
                  struct error *err)
{
    g_autofree char *program = program_beside_us(name);
    g_autofree char *ready_option = g_strdup_printf("--ready-fd=%d", READY_FD);
    const char *argv[] = {program, "--config", pool->config_path, ready_option, NULL};
    g_autoptr(GError) failure = NULL;
    return g_spawn_async_with_pipes_and_fds(NULL, argv, NULL,
                                            G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL,
                                            leave_session, NULL, -1, -1, -1, &ready_fd,
                                            &(int){READY_FD}, 1, pid, NULL, NULL, NULL, &failure) ||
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

bool personal_pool_start(const struct personal_pool *pool, enum pool_daemon daemon,
                         struct error *err)
{
    int ready[2];
    if (pipe2(ready, O_CLOEXEC) != 0)
        return error_errno(err, "cannot create a pipe");
    const char *name = pool_daemon_names[daemon];
    GPid pid = 0;
    bool spawned = spawn(pool, name, ready[1], &pid, err);
    close(ready[1]);
    bool started = spawned && await_ready(name, pid, ready[0], err);
    close(ready[0]);
    return started;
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
static void wake_all(const struct personal_pool *pool)
{
    for (enum pool_daemon daemon = 0; daemon < POOL_DAEMON_COUNT; daemon++) {
        pid_t pid = personal_pool_find(pool, daemon);
        if (pid)
            kill(pid, SIGCONT);
    }
}

bool personal_pool_stop(const struct personal_pool *pool, unsigned chosen, struct error *err)
{
    wake_all(pool);
    for (size_t i = 0; i < POOL_DAEMON_COUNT; i++) {
        enum pool_daemon daemon = stopping_order[i];
        pid_t pid = chosen & 1U << daemon ? personal_pool_find(pool, daemon) : 0;
        if (pid && !stop(pid, pool_daemon_names[daemon], err))
            return false;
    }
    return true;
}
