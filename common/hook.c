#include "common/hook.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/config/text.h"
#include "common/descriptor.h"
#include "common/host.h"
#include "common/instant.h"

enum {
    TURN_PAUSE_US = 50 * 1000,
    LOOK_MS = 10,
    COMPLAINT_BYTES = 600,
};

static const char *program_named(const struct hook_settings *hooks, const char *name)
{
    for (guint i = 0; i < hooks->programs->len; i++) {
        const struct named_text *program = &g_array_index(hooks->programs, struct named_text, i);
        if (text_same(program->name, name))
            return program->text;
    }
    return NULL;
}

const char *hook_find(const struct hook_settings *hooks, const char *point, const char *experiment)
{
    g_autofree char *special = g_strjoin("_", point, experiment, NULL);
    const char *program = hooks->programs ? program_named(hooks, special) : NULL;
    return program || !hooks->programs ? program : program_named(hooks, point);
}

json_t *json_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

/* A turn is a name among the host's abstract sockets: all users share those, and one is free again
 * however its holder dies. Returns the socket that holds it, or -1. */
static int await_turn(struct hook hook, struct error *err)
{
    int holder = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    for (int64_t turn = 0; holder >= 0; turn = (turn + 1) % hook.most_at_once) {
        struct sockaddr_un name = {.sun_family = AF_UNIX};
        g_snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "croft-hook-%08x-%" PRId64,
                   g_str_hash(hook.program), turn);
        if (bind(holder, (struct sockaddr *)&name, sizeof name) == 0)
            return holder;
        if (errno != EADDRINUSE)
            break;
        if (turn + 1 == hook.most_at_once)
            g_usleep(TURN_PAUSE_US);
    }
    error_errno(err, "cannot count the hooks that are running");
    if (holder >= 0)
        close(holder);
    return -1;
}

static void stand_apart(UNUSED void *arg)
{
    setpgid(0, 0);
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

static bool is_blank(const char *text, size_t length)
{
    while (length > 0 && g_ascii_isspace(text[length - 1]))
        length--;
    return length == 0;
}

static json_t *read_answer(int answers, struct error *err)
{
    g_autoptr(GMappedFile) text = g_mapped_file_new_from_fd(answers, false, NULL);
    if (text && is_blank(g_mapped_file_get_contents(text), g_mapped_file_get_length(text)))
        return json_object();
    json_error_t fault = {.text = "it cannot be read"};
    g_autoptr(json_t) answer = text ? json_loadb(g_mapped_file_get_contents(text),
                                                 g_mapped_file_get_length(text), 0, &fault)
                                    : NULL;
    if (json_is_object(answer))
        return g_steal_pointer(&answer);
    if (answer)
        error_set(err, "its answer is not a JSON object");
    else
        error_set(err, "line %d of its answer: %s", fault.line, fault.text);
    return NULL;
}

/* Files in place of pipes, so that neither side can block the other. */
static json_t *converse(struct hook hook, const json_t *question, struct error *err)
{
    AUTO_FD in = memfd_create("question", MFD_CLOEXEC);
    AUTO_FD out = memfd_create("answer", MFD_CLOEXEC);
    AUTO_FD complaints = memfd_create("complaints", MFD_CLOEXEC);
    if (in < 0 || out < 0 || complaints < 0 || json_dumpfd(question, in, JSON_COMPACT) != 0 ||
        write(in, "\n", 1) != 1 || lseek(in, 0, SEEK_SET) != 0) {
        error_errno(err, "cannot write the question");
        return NULL;
    }
    g_autoptr(GError) fault = NULL;
    char *words[] = {(char *)hook.program, NULL};
    GPid pid = 0;
    int status = 0;
    if (!g_spawn_async_with_fds(NULL, words, NULL, G_SPAWN_DO_NOT_REAP_CHILD, stand_apart, NULL,
                                &pid, in, out, complaints, &fault))
        error_set(err, "%s", fault->message);
    else if (!await_exit(pid, hook.time_limit_ms, &status))
        error_set(err, "it gave no answer within %g s (TASK_HOOKS_TIME_LIMIT)",
                  (double)hook.time_limit_ms / MS_PER_S);
    else if (status != 0)
        explain_failure(status, complaints, err);
    else
        return read_answer(out, err);
    return NULL;
}

json_t *hook_call(struct hook hook, const json_t *question, struct error *err)
{
    AUTO_FD turn = await_turn(hook, err);
    json_t *answer = turn >= 0 ? converse(hook, question, err) : NULL;
    if (!answer)
        error_wrap(err, NOWHERE, "the site's hook %s", hook.program);
    return answer;
}
