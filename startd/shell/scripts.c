#include "startd/shell/scripts.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/config/text.h"
#include "startd/keeper/execution_hint.h"
#include "startd/shell/child.h"

enum {
    READ_BYTES = 16 << 10,
    REST_MS = 50,    /* after each read, so that a flood cannot keep the startd from its work */
    LAST_READS = 64, /* empty the largest pipe, but end even if a stray still writes to it */
    COMPLAINT_BYTES = 300,
    CANNOT_RUN_STATUS = 127,
};

/* Our end of a pipe from a script. */
struct tap {
    struct script *script;
    int fd;
    struct event *readable;
    struct event *rested;
};

struct script {
    struct scripts *scripts;
    guint job;
    pid_t pid;
    bool disowned; /* its core has gone, and it only remains to be reaped */
    struct tap output, errors;
    GString *complaint; /* the start of its standard error */
};

struct scripts {
    const struct daemon *daemon;
    struct cron *cron;
    GPtrArray *all;
    struct event *timer;
    struct event *child_signal;
    void (*on_news)(void *arg);
    void *arg;
};

static void perform_orders(struct scripts *scripts);

/* Pipes */

/* Returns what read() does. */
static ssize_t tap_read(const struct tap *tap)
{
    struct script *script = tap->script;
    char bytes[READ_BYTES];
    ssize_t length = read(tap->fd, bytes, sizeof bytes);
    if (length <= 0 || script->disowned)
        return length;
    if (tap == &script->output)
        cron_heard(script->scripts->cron, script->job, bytes, (size_t)length, daemon_now_ms());
    else
        g_string_append_len(script->complaint, bytes,
                            MIN(length, COMPLAINT_BYTES - (ssize_t)script->complaint->len));
    return length;
}

static void on_readable(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    const struct tap *tap = arg;
    if (tap_read(tap) != 0)
        daemon_wake_at(tap->rested, daemon_now_ms() + REST_MS);
    perform_orders(tap->script->scripts);
}

static void on_rested(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    const struct tap *tap = arg;
    event_add(tap->readable, NULL);
}

/* Returns the script's end, or -1 with errno. */
static int tap_open(struct tap *tap, struct script *script)
{
    struct event_base *base = script->scripts->daemon->base;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    evutil_make_socket_nonblocking(ends[0]);
    *tap = (struct tap){script, ends[0], event_new(base, ends[0], EV_READ, on_readable, tap),
                        evtimer_new(base, on_rested, tap)};
    event_add(tap->readable, NULL);
    return ends[1];
}

static void tap_drain(const struct tap *tap)
{
    for (int reads = 0; reads < LAST_READS && tap_read(tap) > 0; reads++)
        continue;
}

static void tap_close(const struct tap *tap)
{
    if (!tap->script)
        return;
    event_free(tap->readable);
    event_free(tap->rested);
    close(tap->fd);
}

/* Starting */

static _Noreturn void give_up(const char *verb, const char *path, int error_number,
                              const char *hint)
{
    dprintf(STDERR_FILENO, "cannot %s %s: %s%s", verb, path, strerror(error_number), hint);
    _exit(CANNOT_RUN_STATUS);
}

/* The one in the directory from which the startd was run, or else any on PATH. */
static char *find_croft(void)
{
    g_autofree char *startd = g_find_program_in_path(program_invocation_name);
    g_autofree char *directory = startd ? g_path_get_dirname(startd) : NULL;
    g_autofree char *croft = directory ? g_build_filename(directory, "croft", NULL) : NULL;
    return g_strdup(croft && access(croft, X_OK) == 0 ? croft : "croft");
}

/* With what a script needs to ask croft about this machine. */
static GStrv environment_of(const struct cron_job_settings *job, const struct daemon *daemon)
{
    g_autofree char *croft = find_croft();
    GStrv variables = g_environ_setenv(g_get_environ(), "CROFT_PROGRAM", croft, true);
    variables =
        g_environ_setenv(variables, "CROFT_MACHINE", daemon->settings->host.full_hostname, true);
    if (daemon->config_path) {
        g_autofree char *config = g_canonicalize_filename(daemon->config_path, NULL);
        variables = g_environ_setenv(variables, "CROFT_CONFIG", config, true);
    }
    for (char **entry = job->environment; *entry; entry++) {
        g_auto(GStrv) parts = g_strsplit(*entry, "=", 2);
        variables = g_environ_setenv(variables, parts[0], parts[1], true);
    }
    return variables;
}

static GStrv words_of(const struct cron_job_settings *job)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add(words, job->executable);
    g_strv_builder_addv(words, (const char **)job->arguments);
    return g_strv_builder_end(words);
}

/* Returns what fork() does to the parent. */
static pid_t fork_script(const struct cron_job_settings *job, const struct daemon *daemon,
                         int output, int errors)
{
    g_auto(GStrv) words = words_of(job);
    g_auto(GStrv) variables = environment_of(job, daemon);
    pid_t pid = fork();
    if (pid != 0)
        return pid;
    setpgid(0, 0);
    child_leave_startd(output, errors);
    close(STDIN_FILENO);
    if (open("/dev/null", O_RDONLY) != STDIN_FILENO)
        give_up("open", "/dev/null", errno, "");
    setrlimit(RLIMIT_NOFILE, &daemon->inherited_descriptor_limit);
    if (job->directory && chdir(job->directory) != 0)
        give_up("enter", job->directory, errno, "");
    execve(job->executable, words, variables);
    int error_number = errno;
    give_up("run", job->executable, error_number, execution_hint(job->executable, error_number));
}

static bool spawn(struct script *script, struct error *err)
{
    const struct scripts *scripts = script->scripts;
    const struct cron_job_settings *job = cron_job(scripts->cron, script->job);
    int output = tap_open(&script->output, script);
    int errors = output < 0 ? -1 : tap_open(&script->errors, script);
    script->pid = errors < 0 ? -1 : fork_script(job, scripts->daemon, output, errors);
    if (script->pid > 0)
        setpgid(script->pid, script->pid); /* here too, or a kill might come before the group */
    else
        error_errno(err, "cannot start a process");
    if (output >= 0)
        close(output);
    if (errors >= 0)
        close(errors);
    return script->pid > 0;
}

static void script_destroy(struct script *script)
{
    tap_close(&script->output);
    tap_close(&script->errors);
    g_string_free(script->complaint, true);
    g_free(script);
}

static void start_script(struct scripts *scripts, guint job)
{
    struct script *script = g_new(struct script, 1);
    *script = (struct script){scripts, job, .complaint = g_string_new(NULL)};
    struct error err;
    if (spawn(script, &err)) {
        g_ptr_array_add(scripts->all, script);
    } else {
        script_destroy(script);
        cron_ended(scripts->cron, job, err.cause, daemon_now_ms());
    }
}

/* Ending */

/* Only before it is reaped, while nobody else can have its number. It may have left its group. */
static void kill_script(const struct script *script)
{
    kill(-script->pid, SIGKILL);
    kill(script->pid, SIGKILL);
}

static void kill_job(const struct scripts *scripts, guint job)
{
    for (guint i = 0; i < scripts->all->len; i++) {
        const struct script *script = scripts->all->pdata[i];
        if (script->job == job)
            kill_script(script);
    }
}

static void disown_all(const struct scripts *scripts)
{
    for (guint i = 0; i < scripts->all->len; i++) {
        struct script *script = scripts->all->pdata[i];
        kill_script(script);
        script->disowned = true;
    }
}

/* NULL if it ended well. */
static char *fault_of(const struct script *script, const siginfo_t *end)
{
    bool exited = end->si_code == CLD_EXITED;
    if (exited && end->si_status == 0)
        return NULL;
    const char *said = g_strdelimit(g_strstrip(script->complaint->str), BLANKS, ' ');
    return g_strdup_printf("it %s %d%s%s", exited ? "exited with status" : "died of signal",
                           end->si_status, *said ? ": " : "", said);
}

/* False if it still runs. */
static bool reap(const struct script *script)
{
    siginfo_t end = {0};
    if (waitid(P_PID, (id_t)script->pid, &end, WEXITED | WNOHANG | WNOWAIT) != 0 || !end.si_pid)
        return false;
    kill_script(script);
    waitpid(script->pid, NULL, 0);
    if (script->disowned)
        return true;
    tap_drain(&script->output);
    tap_drain(&script->errors);
    g_autofree char *fault = fault_of(script, &end);
    cron_ended(script->scripts->cron, script->job, fault, daemon_now_ms());
    return true;
}

/* Steps */

static void perform_orders(struct scripts *scripts)
{
    GArray *outbox = cron_outbox(scripts->cron);
    for (guint i = 0; i < outbox->len; i++) {
        struct cron_order order = g_array_index(outbox, struct cron_order, i);
        if (order.kind == CRON_START)
            start_script(scripts, order.job);
        else
            kill_job(scripts, order.job);
    }
    g_array_set_size(outbox, 0);
    daemon_wake_at(scripts->timer, cron_next_work_ms(scripts->cron));
    scripts->on_news(scripts->arg);
}

static void on_child_signal(UNUSED evutil_socket_t number, UNUSED short what, void *arg)
{
    struct scripts *scripts = arg;
    for (guint i = scripts->all->len; i-- > 0;)
        if (reap(scripts->all->pdata[i]))
            g_ptr_array_remove_index(scripts->all, i);
    perform_orders(scripts);
}

static void on_timer(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct scripts *scripts = arg;
    cron_work(scripts->cron, daemon_now_ms());
    perform_orders(scripts);
}

struct scripts *scripts_create(const struct daemon *daemon, void (*on_news)(void *arg), void *arg)
{
    struct scripts *scripts = g_new(struct scripts, 1);
    *scripts = (struct scripts){
        .daemon = daemon,
        .all = g_ptr_array_new_with_free_func((GDestroyNotify)script_destroy),
        .timer = evtimer_new(daemon->base, on_timer, scripts),
        .child_signal = evsignal_new(daemon->base, SIGCHLD, on_child_signal, scripts),
        .on_news = on_news,
        .arg = arg,
    };
    evsignal_add(scripts->child_signal, NULL);
    return scripts;
}

void scripts_destroy(struct scripts *scripts)
{
    disown_all(scripts);
    g_ptr_array_unref(scripts->all);
    event_free(scripts->timer);
    event_free(scripts->child_signal);
    g_free(scripts);
}

void scripts_serve(struct scripts *scripts, struct cron *cron)
{
    disown_all(scripts);
    scripts->cron = cron;
    daemon_wake_at(scripts->timer, cron_next_work_ms(cron));
}
