#include "common/daemon/daemon.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "build_info.h"
#include "common/daemon/log.h"
#include "common/daemon/options.h"
#include "common/daemon/pid_file.h"
#include "common/daemon/reconfig.h"
#include "common/host.h"

static const int heeded_signals[] = {SIGTERM, SIGINT, SIGHUP};

/* A daemon, and what only this file needs to know of it. */
struct process {
    struct daemon daemon;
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

static bool make_directory(const char *knob, const char *path, struct error *err)
{
    if (!path)
        return error_set(err, "%s is empty, but must name a directory", knob);
    return g_mkdir_with_parents(path, 0755) == 0 ||
           error_errno(err, "cannot create the %s directory %s", knob, path);
}

static bool open_files(struct process *process, const char *name, struct error *err)
{
    const struct settings *settings = process->daemon.settings;
    if (!make_directory("LOG", settings->host.log_dir, err) ||
        !make_directory("SPOOL", settings->host.spool_dir, err) ||
        !make_directory("RUN", settings->host.run_dir, err))
        return false;
    process->pid_file = pid_file_create(settings->host.run_dir, name, err);
    if (!process->pid_file)
        return false;
    process->log = log_open(&settings->log, err);
    return process->log != NULL;
}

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

static bool set_up(struct process *process, const char *config_path, const char *name,
                   unsigned sections, struct error *err)
{
    struct daemon *daemon = &process->daemon;
    g_autofree char *subsystem = g_ascii_strup(name, -1);
    daemon->context = host_context_create(g_random_int());
    daemon->settings =
        settings_load(&(struct config_request){.path = config_path, .subsystem = subsystem},
                      sections | SETTINGS_HOST | SETTINGS_LOG, daemon->context, err);
    return daemon->settings && create_loop(process, err) && open_files(process, name, err);
}

struct daemon *daemon_start(int argc, char **argv, const char *name, unsigned sections)
{
    struct daemon_options options = daemon_options_read(argc, argv, name);
    struct process *process = g_new0(struct process, 1);
    struct daemon *daemon = &process->daemon;
    process->ready_fd = options.ready_fd;
    fill_standard_descriptors();
    raise_descriptor_limit(&daemon->inherited_descriptor_limit);
    signal(SIGPIPE, SIG_IGN);

    struct error err;
    if (!set_up(process, options.config_path, name, sections, &err)) {
        error_report(&err);
        daemon_destroy(daemon);
        exit(EXIT_FAILURE);
    }
    daemon->notes = log_notes(process->log);
    daemon->reconfig = reconfig_create(
        daemon, (struct reconfig_source){name, options.config_path, sections, process->log});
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
    g_clear_pointer(&daemon->base, event_base_free);
    reconfig_destroy(daemon->reconfig);
    log_close(process->log);
    settings_destroy(daemon->settings);
    classad_context_destroy(daemon->context);
    pid_file_destroy(process->pid_file);
    g_free(process);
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
