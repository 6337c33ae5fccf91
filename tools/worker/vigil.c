#include "tools/worker/vigil.h"

#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "common/host.h"
#include "common/instant.h"
#include "tools/pool/processes.h"

enum {
    BOTH = 1U << POOL_KEEPER | 1U << POOL_STARTD,
    CRASH_LIMIT = 5,
    REPORTING_LIMIT_MS = 15 * MS_PER_S, /* Slurm kills 30 s after its SIGTERM */
    REPORTING_LOOK_US = 20000,
    NS_PER_MS = 1000000,
};

static sigset_t heeded_signals(void)
{
    static const int numbers[] = {SIGTERM, SIGINT, SIGHUP, SIGCHLD};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        sigaddset(&signals, numbers[i]);
    return signals;
}

void vigil_defer_signals(void)
{
    sigset_t signals = heeded_signals();
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    sigprocmask(SIG_BLOCK, &signals, NULL);
}

static bool start_missing(struct processes processes, struct error *err)
{
    static const enum pool_daemon daemons[] = {POOL_KEEPER, POOL_STARTD};
    for (size_t i = 0; i < G_N_ELEMENTS(daemons); i++)
        if (!processes_find(processes, daemons[i]) &&
            !processes_start_dependent(processes, daemons[i], err))
            return false;
    return true;
}

static char *keepers_directory(const struct host_settings *host)
{
    return g_build_filename(host->spool_dir, "keeper", NULL);
}

/* The keeper has a file for each job, named by its id, until the negotiator has stored the result.
 */
static bool has_unreported_jobs(const struct host_settings *host)
{
    g_autofree char *path = keepers_directory(host);
    g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        if (g_ascii_isdigit(*name))
            return true;
    return false;
}

/* A job that has come and gone has changed the directory, whose last time is kept in `seen`. */
static bool has_worked(const struct host_settings *host, struct timespec *seen)
{
    g_autofree char *path = keepers_directory(host);
    struct stat status = {0};
    stat(path, &status);
    bool has_changed = memcmp(&status.st_mtim, seen, sizeof *seen) != 0;
    *seen = status.st_mtim;
    return has_changed || has_unreported_jobs(host);
}

/* The signal's number, or -1 if it is time to feel the pulse. */
static int await_signal(const struct pulse *pulse)
{
    sigset_t signals = heeded_signals();
    int64_t wait_ms = pulse ? pulse_interval_ms(pulse) : 0;
    struct timespec limit = {whole_seconds(wait_ms), wait_ms % MS_PER_S * NS_PER_MS};
    return sigtimedwait(&signals, NULL, pulse ? &limit : NULL);
}

/* A daemon that stops in good order has either left, or got the batch system's signal before us. */
static bool watch(struct processes processes, struct pulse *pulse, struct error *err)
{
    struct timespec seen = {0};
    int crashes = 0;
    for (int number; (number = await_signal(pulse)) < 0 || number == SIGCHLD;) {
        for (int status = 0; waitpid(-1, &status, WNOHANG) > 0;) {
            if (status == 0)
                return true;
            if (++crashes == CRASH_LIMIT)
                return error_set(err, "the daemons have failed %d times", crashes);
        }
        if (pulse && !pulse_goes_on(pulse, has_worked(processes.host, &seen)))
            return true;
        if (number == SIGCHLD && !start_missing(processes, err))
            return false;
    }
    return true;
}

/* A batch system signals every process at once, so the startd may be gone before the jobs are.
 * Unless another tells of their end, they stay claimed until their leases run out. */
static bool report_last_jobs(struct processes processes, struct error *err)
{
    if (!has_unreported_jobs(processes.host))
        return true;
    camp_force("STARTD.START", "false");
    camp_force("STARTD_DEADLINE", "0");
    camp_force("STARTD_NOCLAIM_SHUTDOWN", "0");
    bool started = start_missing(processes, err);
    int64_t limit_ms = monotonic_ms() + REPORTING_LIMIT_MS;
    while (started && has_unreported_jobs(processes.host) && monotonic_ms() < limit_ms)
        g_usleep(REPORTING_LOOK_US);
    return processes_stop(processes, BOTH, err) && started &&
           (!has_unreported_jobs(processes.host) ||
            error_set(err, "the pool could not be told how the last jobs ended; they will run "
                           "again when their leases have run out"));
}

bool vigil_keep(const struct camp *camp, struct pulse *pulse, struct error *err)
{
    struct processes processes = {camp->config_path, &camp->settings->host};
    bool served = start_missing(processes, err) && watch(processes, pulse, err);
    struct error lesser;
    struct error *ending = served ? err : &lesser;
    return processes_stop(processes, BOTH, ending) && report_last_jobs(processes, ending) && served;
}
