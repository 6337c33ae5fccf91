#include "common/daemon/daemon.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "build_info.h"
#include "common/daemon/log.h"
#include "common/daemon/nature.h"
#include "common/daemon/options.h"
#include "common/daemon/pid_file.h"
#include "common/daemon/reconfig.h"
#include "common/host.h"
#include "common/net/connection.h"
#include "common/roster.h"

static const int heeded_signals[] = {SIGTERM, SIGINT, SIGHUP};

/* A daemon, and what only this file needs to know of it. */
struct process {
    struct daemon daemon;
    const struct nature *nature;
    struct route *route; /* if it dials */
    struct pid_file *pid_file;
    struct log *log;
    struct event *signal_events[G_N_ELEMENTS(heeded_signals)];
    int ready_fd;  /* -1 if there is none, or no more */
    bool detached; /* stderr is the log */
    int exit_status;
};

static struct process *process_of(struct daemon *daemon)
{
    return (struct process *)daemon;
}

/* A file that took the number of a closed stdout or stderr would receive their text. */
static void fill_standard_descriptors(void)
{
    int fd;
    while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
        continue;
    if (fd >= 0)
        close(fd);
}

static void raise_descriptor_limit(struct rlimit *inherited)
{
    getrlimit(RLIMIT_NOFILE, inherited);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){inherited->rlim_max, inherited->rlim_max});
}

/* Whose it is */

static bool is_among_many(const struct process *process)
{
    return process->nature->rights == RIGHTS_OF_USER &&
           roster_pool_is_shared(&process->daemon.settings->host);
}

static bool make_directory(const struct daemon *daemon, const char *knob, const char *path,
                           struct error *err)
{
    if (!path)
        return error_set(err, "%s is empty, but must name a directory", knob);
    return account_make_directory(&daemon->account, path, err) ||
           error_wrap(err, NOWHERE, "cannot create the %s directory", knob);
}

static bool make_directories(struct process *process, struct error *err)
{
    struct daemon *daemon = &process->daemon;
    const struct host_settings *host = &daemon->settings->host;
    if (is_among_many(process))
        return g_mkdir_with_parents(host->agent_dir, 0700) == 0 ||
               error_errno(err, "cannot create AGENT_DIR, %s", host->agent_dir);
    if (host->account.text)
        umask(022); /* Root's may be so strict that the account could not reach its own files. */
    return account_find(host, &daemon->account, err) &&
           make_directory(daemon, "LOG", host->log_dir, err) &&
           make_directory(daemon, "SPOOL", host->spool_dir, err) &&
           make_directory(daemon, "RUN", host->run_dir, err);
}

/* Its slots would be refused, while its connection would seem to keep its claims alive. */
static bool check_token(const struct process *process, struct error *err)
{
    const struct host_settings *host = &process->daemon.settings->host;
    const struct token *token = route_token(process->route);
    if (!token || token->role == ROLE_ADMINISTRATOR || process->nature->rights == RIGHTS_OF_USER ||
        (process->nature->is_machine && token->role == ROLE_MACHINE &&
         name_is_on_host(host->full_hostname, token->name)))
        return true;
    return error_at(err, (struct origin){host->host_token, 1},
                    "this token is for the %s %s, but the %s needs one for %s%s",
                    role_names[token->role], token->name, process->nature->name,
                    process->nature->is_machine ? "the machine " : "an administrator",
                    process->nature->is_machine ? host->full_hostname : "");
}

static bool read_keys(struct process *process, struct error *err)
{
    const struct nature *nature = process->nature;
    const struct host_settings *host = &process->daemon.settings->host;
    if (nature->listens && host->listen.text) {
        process->daemon.keyring = keyring_open(host->keys_dir, err);
        return process->daemon.keyring != NULL;
    }
    if (!nature->dials)
        return true;
    process->route =
        route_create(host, nature->rights == RIGHTS_OF_USER ? ROUTE_OF_USER : ROUTE_OF_HOST, err);
    return process->route && check_token(process, err);
}

static bool settle_rights(const struct process *process, struct error *err)
{
    const struct daemon *daemon = &process->daemon;
    if (process->nature->rights == RIGHTS_OF_ACCOUNT && !account_become(&daemon->account, err))
        return false;
    bool exposed = daemon->keyring || (process->route && route_token(process->route));
    return !exposed || geteuid() != 0 ||
           error_set(err, "the %s will not use the network as root%s", process->nature->name,
                     is_among_many(process) ? "" : ": set CONDOR_IDS");
}

static char *farewell_path(const struct host_settings *host, const char *name)
{
    return g_strdup_printf("%s/%s.left", host->run_dir, name);
}

static bool open_files(struct process *process, struct error *err)
{
    struct daemon *daemon = &process->daemon;
    const struct host_settings *host = &daemon->settings->host;
    bool is_apart = is_among_many(process);
    daemon->state_dir = g_intern_string(is_apart ? host->agent_dir : host->spool_dir);
    process->pid_file =
        pid_file_create(is_apart ? host->agent_dir : host->run_dir, process->nature->name, err);
    if (!process->pid_file)
        return false;
    g_autofree char *farewell = farewell_path(host, process->nature->name);
    unlink(farewell);
    process->log = log_open(&daemon->settings->log, err);
    return process->log != NULL;
}

/* Its life */

/* Administrators send SIGHUP to have the configuration read again, and never to stop a daemon. */
static void on_signal(evutil_socket_t signal_number, UNUSED short what, void *arg)
{
    struct daemon *daemon = arg;
    if (signal_number == SIGHUP) {
        reconfig_hangup(daemon->reconfig);
        return;
    }
    note(&daemon->notes, LOG_LEVEL_INFO, "stopping on SIG%s", sigabbrev_np(signal_number));
    event_base_loopbreak(daemon->base);
}

static bool create_loop(struct process *process, struct error *err)
{
    /* With a coarse or a cached clock, timers would fire early. */
    struct event_config *config = event_config_new();
    event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_NO_CACHE_TIME);
    /* However many events are ready, it looks this often for those of the first priority. */
    event_config_set_max_dispatch_interval(config, &(struct timeval){.tv_usec = 4000}, -1, 1);
    struct event_base *base = process->daemon.base = event_base_new_with_config(config);
    event_config_free(config);
    if (!base)
        return error_errno(err, "cannot create an event loop");
    event_base_priority_init(base, DAEMON_PRIORITY_IDLE + 1); /* The middle one is the default. */
    for (size_t i = 0; i < G_N_ELEMENTS(heeded_signals); i++) {
        process->signal_events[i] = evsignal_new(base, heeded_signals[i], on_signal, process);
        evsignal_add(process->signal_events[i], NULL);
    }
    return true;
}

static void tell_starter(void *log, enum log_level level, const char *text)
{
    struct notes notes = log_notes(log);
    note(&notes, level, "%s", text);
    fprintf(stderr, "%s\n", text);
}

static bool set_up(struct process *process, struct error *err)
{
    struct daemon *daemon = &process->daemon;
    daemon->context = host_context_create(g_random_int());
    OWNED(config) *config = NULL;
    if (!nature_load(process->nature, daemon->config_path, daemon->context, &config,
                     &daemon->settings, err) ||
        !make_directories(process, err) || !read_keys(process, err) ||
        !settle_rights(process, err) || !create_loop(process, err) || !open_files(process, err))
        return false;
    nature_review(process->nature, config, daemon->settings,
                  &(struct notes){tell_starter, process->log, LOG_LEVEL_WARNING});
    return true;
}

struct daemon *daemon_start(int argc, char **argv, const char *name)
{
    struct daemon_options options = daemon_options_read(argc, argv, name);
    struct process *process = g_new0(struct process, 1);
    struct daemon *daemon = &process->daemon;
    process->nature = nature_of(name);
    process->ready_fd = options.ready_fd;
    daemon->config_path = options.config_path;
    fill_standard_descriptors();
    raise_descriptor_limit(&daemon->inherited_descriptor_limit);
    signal(SIGPIPE, SIG_IGN);

    struct error err;
    if (!set_up(process, &err)) {
        error_report(&err);
        daemon_destroy(daemon);
        exit(EXIT_FAILURE);
    }
    daemon->notes = log_notes(process->log);
    daemon->reconfig =
        reconfig_create(daemon, (struct reconfig_source){name, options.config_path, process->log});
    note(&daemon->notes, LOG_LEVEL_INFO, "croft-%s " CROFT_VERSION " starts as pid %d", name,
         getpid());
    return daemon;
}

void daemon_destroy(struct daemon *daemon)
{
    if (!daemon)
        return;
    struct process *process = process_of(daemon);
    for (size_t i = 0; i < G_N_ELEMENTS(heeded_signals); i++)
        g_clear_pointer(&process->signal_events[i], event_free);
    g_clear_pointer(&daemon->base, connection_loop_destroy);
    reconfig_destroy(daemon->reconfig);
    log_close(process->log);
    route_release(process->route);
    keyring_destroy(daemon->keyring);
    settings_destroy(daemon->settings);
    classad_context_destroy(daemon->context);
    pid_file_destroy(process->pid_file);
    g_free(process);
}

const struct route *daemon_route(const struct daemon *daemon)
{
    return ((const struct process *)daemon)->route;
}

struct link *daemon_link(const struct daemon *daemon, struct link_handlers handlers)
{
    return link_along(daemon->base, daemon_route(daemon), &daemon->notes, handlers);
}

void daemon_ready(struct daemon *daemon)
{
    struct process *process = process_of(daemon);
    if (process->ready_fd < 0)
        return;
    UNUSED ssize_t written = write(process->ready_fd, "\n", 1); /* The starter may have left. */
    close(process->ready_fd);
    process->ready_fd = -1;

    close(STDIN_FILENO);
    fill_standard_descriptors();
    log_capture_output(process->log);
    process->detached = true;
}

int daemon_run(struct daemon *daemon)
{
    struct process *process = process_of(daemon);
    if (process->exit_status == EXIT_SUCCESS && event_base_dispatch(daemon->base) < 0) {
        struct error err;
        error_errno(&err, "the event loop failed");
        daemon_fail(daemon, &err);
    }
    return process->exit_status;
}

int daemon_fail(struct daemon *daemon, const struct error *err)
{
    struct process *process = process_of(daemon);
    g_autofree char *text = error_text(err);
    note(&daemon->notes, LOG_LEVEL_ERROR, "%s", text);
    if (!process->detached)
        error_report(err);
    event_base_loopbreak(daemon->base);
    return process->exit_status = EXIT_FAILURE;
}

void daemon_leave(struct daemon *daemon)
{
    g_autofree char *path =
        farewell_path(&daemon->settings->host, process_of(daemon)->nature->name);
    g_file_set_contents(path, "", 0, NULL);
    note(&daemon->notes, LOG_LEVEL_INFO, "leaving the pool");
    event_base_loopbreak(daemon->base);
}

bool daemon_has_left(const struct host_settings *host, const char *name)
{
    g_autofree char *path = farewell_path(host, name);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

int64_t daemon_now_ms(void)
{
    return g_get_real_time() / G_TIME_SPAN_MILLISECOND;
}

void daemon_wake_at(struct event *timer, int64_t at_ms)
{
    if (at_ms == NEVER) {
        evtimer_del(timer);
        return;
    }
    int64_t now_ms = daemon_now_ms();
    int64_t delay_ms = at_ms > now_ms ? at_ms - now_ms : 0;
    event_add(timer, &(struct timeval){.tv_sec = MIN(whole_seconds(delay_ms), INT32_MAX),
                                       .tv_usec = delay_ms % MS_PER_S * G_TIME_SPAN_MILLISECOND});
}

pid_t daemon_find(const struct host_settings *host, const char *name)
{
    return pid_file_holder(host->run_dir, name);
}
