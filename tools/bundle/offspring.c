#include "tools/bundle/offspring.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "common/descriptor.h"
#include "common/host.h"
#include "common/instant.h"
#include "startd/keeper/family.h"

enum {
    GRACE_MS = 5000,
    KILL_PATIENCE_MS = 10000, /* a process that hangs in a file system cannot die */
    KILL_AGAIN_MS = 100,
};

static sigset_t awaited_signals(void)
{
    static const int always[] = {SIGCHLD, SIGTERM, SIGINT, SIGQUIT, SIGABRT, SIGALRM};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < G_N_ELEMENTS(always); i++)
        sigaddset(&set, always[i]);
    struct sigaction hangup;
    sigaction(SIGHUP, NULL, &hangup);
    if (hangup.sa_handler != SIG_IGN) /* as under nohup */
        sigaddset(&set, SIGHUP);
    return set;
}

void offspring_adopt(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    signal(SIGCHLD, SIG_DFL);
    sigset_t set = awaited_signals();
    sigaddset(&set, SIGPIPE); /* A reader of our messages who leaves must not strand the tasks. */
    sigprocmask(SIG_BLOCK, &set, NULL);
}

static void prepare_child(void *arg)
{
    const struct birth *birth = arg;
    setsid();
    if (!birth->output) /* GLib would close stderr if it were named as the output. */
        dup2(STDERR_FILENO, STDOUT_FILENO);
    if (birth->outlasts_term)
        signal(SIGTERM, SIG_IGN);
    else
        prctl(PR_SET_PDEATHSIG, SIGTERM);
    /* A shell that starts us in the background has these ignored. */
    signal(SIGINT, SIG_DFL);
    signal(SIGQUIT, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

pid_t offspring_start(struct birth birth, GSpawnError *why, struct error *err)
{
    g_autoptr(GError) failure = NULL;
    GPid pid = 0;
    if (g_spawn_async_with_fds(NULL, (char **)birth.argv, birth.environment,
                               G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_SEARCH_PATH, prepare_child,
                               &birth, &pid, birth.input ? birth.input : -1,
                               birth.output ? birth.output : -1, birth.errors ? birth.errors : -1,
                               &failure))
        return pid;
    if (why)
        *why = failure->code;
    error_set(err, "%s", failure->message);
    return 0;
}

static bool fill(int fd, const GString *text)
{
    return !text || pwrite(fd, text->str, text->len, 0) == (ssize_t)text->len;
}

/* Through files in memory, which unlike pipes cannot fill up. */
static char *converse(struct birth *birth, int *stream, const GString *input, int *status,
                      struct error *err)
{
    AUTO_FD question = birth->input = memfd_create("question", MFD_CLOEXEC);
    AUTO_FD answer = *stream = memfd_create("answer", MFD_CLOEXEC);
    if (question < 0 || answer < 0 || !fill(question, input)) {
        error_errno(err, "cannot run %s", birth->argv[0]);
        return NULL;
    }
    pid_t pid = offspring_start(*birth, NULL, err);
    if (!pid)
        return NULL;
    waitpid(pid, status, 0);
    off_t size = lseek(answer, 0, SEEK_END);
    char *text = g_malloc0(MAX(size, 0) + 1);
    if (size > 0 && pread(answer, text, size, 0) < 0)
        *text = '\0';
    return text;
}

char *offspring_ask(const char *const *argv, const GString *input, int *status, struct error *err)
{
    struct birth birth = {.argv = argv};
    return converse(&birth, &birth.output, input, status, err);
}

char *offspring_hear(const char *const *argv, int *status, struct error *err)
{
    struct birth birth = {.argv = argv};
    return converse(&birth, &birth.errors, NULL, status, err);
}

int offspring_await(int64_t until_ms)
{
    int64_t wait_ms = CLAMP(until_ms - monotonic_ms(), 0, INT32_MAX);
    struct timespec limit = {whole_seconds(wait_ms), wait_ms % MS_PER_S * 1000000};
    sigset_t set = awaited_signals();
    int received = sigtimedwait(&set, NULL, &limit);
    if (received == SIGCHLD) { /* Children that die of the same cause must not hide it. */
        sigdelset(&set, SIGCHLD);
        received = sigtimedwait(&set, NULL, &(struct timespec){0});
    }
    return MAX(received, 0);
}

pid_t offspring_reap(int *status)
{
    pid_t pid = waitpid(-1, status, WNOHANG);
    return MAX(pid, 0);
}

/* Returns how many children there are; signal 0 only counts. Those in our own session were left to
 * us by a shell's `exec`, and are none of our business. */
static int signal_families(int signal_number)
{
    while (offspring_reap(NULL))
        continue;
    g_autofree char *children = NULL;
    if (!g_file_get_contents("/proc/thread-self/children", &children, NULL, NULL))
        return 0;
    int count = 0;
    char *rest = children;
    for (pid_t child; (child = (pid_t)g_ascii_strtoll(rest, &rest, 10)) > 1;) {
        if (getsid(child) == getsid(0))
            continue;
        count++;
        if (signal_number) {
            family_signal(child, signal_number);
            kill(getpgid(child) == child ? -child : child, signal_number);
        }
    }
    return count;
}

void offspring_end(void)
{
    int64_t kill_ms = monotonic_ms() + GRACE_MS;
    signal_families(SIGTERM);
    signal_families(SIGCONT);
    while (signal_families(0) && monotonic_ms() < kill_ms)
        offspring_await(kill_ms);
    while (signal_families(SIGKILL) && monotonic_ms() < kill_ms + KILL_PATIENCE_MS)
        offspring_await(monotonic_ms() + KILL_AGAIN_MS);
}

struct words offspring_fate(int status)
{
    return WIFSIGNALED(status) ? words_of("was killed by signal %d", WTERMSIG(status))
                               : words_of("exited with status %d", WEXITSTATUS(status));
}
