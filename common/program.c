#include "common/program.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "common/descriptor.h"
#include "common/host.h"
#include "common/instant.h"

enum {
    LOOK_MS = 10,
    COMPLAINT_BYTES = 600,
};

static void stand_apart(UNUSED void *arg)
{
    setpgid(0, 0);
    signal(SIGPIPE, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* False if it was late. Either way, all that it started is gone. */
static bool await_exit(pid_t pid, int64_t time_limit_ms, int *status)
{
    int64_t end_ms = monotonic_ms() + time_limit_ms;
    siginfo_t news = {0};
    while (waitid(P_PID, pid, &news, WEXITED | WNOHANG | WNOWAIT) == 0 && !news.si_pid &&
           monotonic_ms() < end_ms)
        poll(NULL, 0, LOOK_MS);
    kill(-pid, SIGKILL);
    waitpid(pid, status, 0);
    return news.si_pid != 0;
}

static bool explain_failure(int status, int complaints, struct error *err)
{
    char tail[COMPLAINT_BYTES + 1] = {0};
    off_t size = lseek(complaints, 0, SEEK_END);
    UNUSED ssize_t got = pread(complaints, tail, COMPLAINT_BYTES, MAX(size - COMPLAINT_BYTES, 0));
    const char *last_line = strrchr(g_strchomp(tail), '\n');
    return error_set(err, "it ended with %s %d%s%s", WIFEXITED(status) ? "exit code" : "signal",
                     WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status), *tail ? ": " : "",
                     last_line ? last_line + 1 : tail);
}

static GBytes *read_output(int fd, struct error *err)
{
    g_autoptr(GError) fault = NULL;
    g_autoptr(GMappedFile) text = g_mapped_file_new_from_fd(fd, false, &fault);
    if (!text)
        error_set(err, "cannot read its answer: %s", fault->message);
    return text ? g_mapped_file_get_bytes(text) : NULL;
}

/* Files in place of pipes, so that neither side can block the other. */
GBytes *program_run(const struct program *program, const char *input, struct error *err)
{
    AUTO_FD in = memfd_create("question", MFD_CLOEXEC);
    AUTO_FD out = memfd_create("answer", MFD_CLOEXEC);
    AUTO_FD complaints = memfd_create("complaints", MFD_CLOEXEC);
    if (in < 0 || out < 0 || complaints < 0 || dprintf(in, "%s", input) < 0 ||
        lseek(in, 0, SEEK_SET) != 0) {
        error_errno(err, "cannot write the question");
        return NULL;
    }
    g_autoptr(GError) fault = NULL;
    GPid pid = 0;
    int status = 0;
    if (!g_spawn_async_with_fds(NULL, program->words, program->environment,
                                G_SPAWN_DO_NOT_REAP_CHILD, stand_apart, NULL, &pid, in, out,
                                complaints, &fault))
        error_set(err, "%s", fault->message);
    else if (!await_exit(pid, program->time_limit_ms, &status))
        error_set(err, "it gave no answer within %g s (%s)",
                  (double)program->time_limit_ms / MS_PER_S, program->limit_knob);
    else if (status != 0)
        explain_failure(status, complaints, err);
    else
        return read_output(out, err);
    return NULL;
}
