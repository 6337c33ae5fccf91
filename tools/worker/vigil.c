#include "tools/worker/vigil.h"

#include <signal.h>
#include <sys/wait.h>

#include "common/host.h"
#include "common/instant.h"
#include "tools/pool/processes.h"

enum {
    BOTH = 1U << POOL_KEEPER | 1U << POOL_STARTD,
    CRASH_LIMIT = 5,
    REPORTING_LIMIT_MS = 15 * MS_PER_S, /* Slurm kills 30 s after its SIGTERM */
    REPORTING_LOOK_US = 20000,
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

/* A daemon that stops in good order has either left, or got the batch system's signal before us. */
static bool watch(struct processes processes, struct error *err)
{
    sigset_t signals = heeded_signals();
    int crashes = 0;
    for (int number = 0; sigwait(&signals, &number) == 0 && number == SIGCHLD;) {
        for (int status = 0; waitpid(-1, &status, WNOHANG) > 0;) {
            if (status == 0)
                return true;
            if (++crashes == CRASH_LIMIT)
                return error_set(err, "the daemons have failed %d times", crashes);
        }
        if (!start_missing(processes, err))
            return false;
    }
    return true;
}

/* The keeper has a file for each job, named by its id, until the negotiator has stored the result.
 */
static bool has_unreported_jobs(const struct host_settings *host)
{
    g_autofree char *path = g_build_filename(host->spool_dir, "keeper", NULL);
    g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        if (g_ascii_isdigit(*name))
            return true;
    return false;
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

bool vigil_keep(const struct camp *camp, struct error *err)
{
    struct processes processes = {camp->config_path, &camp->settings->host};
    bool served = start_missing(processes, err) && watch(processes, err);
    struct error lesser;
    struct error *ending = served ? err : &lesser;
    return processes_stop(processes, BOTH, ending) && report_last_jobs(processes, ending) && served;
}
