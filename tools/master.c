/* master.c: croft-master, which starts what DAEMON_LIST names, and starts again whatever dies.
 *
 * It finds the daemons by their pid files and keeps nothing, so a new master takes over from one
 * that was killed. It never stops the keeper, which would evict the jobs. After an upgrade it kills
 * the old one instead, and the new one adopts them. */
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "common/daemon/reconfig.h"
#include "tools/agent/warden.h"
#include "tools/pool/processes.h"

enum {
    FIRST_DELAY_MS = 100,
    LAST_DELAY_MS = 30 * MS_PER_S, /* a daemon that lasts longer is started again promptly */
};

struct ward {
    struct master *master;
    enum pool_daemon daemon;
    struct event *event; /* its end, by a pidfd; or with no descriptor, the time to try again */
    int64_t since_ms;
    int64_t delay_ms;
};

struct master {
    struct daemon *daemon;
    unsigned listed; /* when it started */
    struct ward wards[POOL_DAEMON_COUNT];
};

static struct processes processes_of(const struct master *master)
{
    return (struct processes){master->daemon->config_path, &master->daemon->settings->host};
}

static void stop_watching(struct ward *ward)
{
    int pidfd = ward->event ? event_get_fd(ward->event) : -1;
    g_clear_pointer(&ward->event, event_free);
    if (pidfd >= 0)
        close(pidfd);
}

static void on_retry(evutil_socket_t fd, short what, void *ward);

static void retry_later(struct ward *ward, const char *cause)
{
    const struct daemon *daemon = ward->master->daemon;
    bool lasted = daemon_now_ms() - ward->since_ms > LAST_DELAY_MS;
    ward->delay_ms = CLAMP(lasted ? 0 : 2 * ward->delay_ms, FIRST_DELAY_MS, LAST_DELAY_MS);
    note(&daemon->notes, LOG_LEVEL_WARNING, "%s; starting it in %g s", cause,
         (double)ward->delay_ms / MS_PER_S);
    stop_watching(ward);
    ward->event = evtimer_new(daemon->base, on_retry, ward);
    daemon_wake_at(ward->event, daemon_now_ms() + ward->delay_ms);
}

static void on_end(UNUSED evutil_socket_t pidfd, UNUSED short what, void *arg)
{
    struct ward *ward = arg;
    if (daemon_has_left(&ward->master->daemon->settings->host, pool_daemon_names[ward->daemon])) {
        stop_watching(ward);
        return;
    }
    g_autofree char *cause = g_strdup_printf("the %s has ended", pool_daemon_names[ward->daemon]);
    retry_later(ward, cause);
}

static bool take_charge(struct ward *ward, struct error *err)
{
    const struct daemon *daemon = ward->master->daemon;
    struct processes processes = processes_of(ward->master);
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    ward->since_ms = daemon_now_ms();
    processes_kill_outdated(processes, ward->daemon);
    if (!processes_find(processes, ward->daemon) && !processes_start(processes, ward->daemon, err))
        return false;
    pid_t pid = processes_find(processes, ward->daemon);
    int pidfd = pidfd_open(pid, 0);
    if (pidfd < 0)
        return error_set(err, "the %s stopped at once", pool_daemon_names[ward->daemon]);
    note(&daemon->notes, LOG_LEVEL_INFO, "the %s is pid %d", pool_daemon_names[ward->daemon], pid);
    stop_watching(ward);
    ward->event = event_new(daemon->base, pidfd, EV_READ, on_end, ward);
    event_add(ward->event, NULL);
    return true;
}

static void on_retry(UNUSED evutil_socket_t fd, UNUSED short what, void *ward)
{
    struct error err;
    if (!take_charge(ward, &err))
        retry_later(ward, err.cause);
}

/* This is the only way to root's keeper, which `croft reconfig` cannot signal. */
static void pass_on_hangup(void *master)
{
    for (enum pool_daemon which = 0; which < POOL_DAEMON_COUNT; which++) {
        pid_t pid = processes_find(processes_of(master), which);
        if (pid)
            kill(pid, SIGHUP);
    }
}

static bool start_all(struct master *master, struct error *err)
{
    const struct daemon *daemon = master->daemon;
    const struct host_settings *host = &daemon->settings->host;
    if (geteuid() == 0 && !host->account.text)
        return error_set(err, "CONDOR_IDS must name the user that root's daemons are to become");
    struct remarks remarks = notes_remarks(&daemon->notes);
    roster_review(host, &remarks);
    master->listed = roster_of(host);
    for (enum pool_daemon which = 0; which < POOL_DAEMON_COUNT; which++) {
        master->wards[which] = (struct ward){.master = master, .daemon = which};
        if (master->listed & 1U << which && !take_charge(&master->wards[which], err))
            return false;
    }
    return true;
}

int main(int argc, char **argv)
{
    OWNED(daemon) *daemon = daemon_start(argc, argv, "master");
    struct master master = {.daemon = daemon};
    struct error err;
    reconfig_set_hooks(daemon->reconfig,
                       (struct reconfig_hooks){.adopt = pass_on_hangup, .arg = &master});
    OWNED(warden) *warden = start_all(&master, &err) ? warden_create(daemon, &err) : NULL;
    if (warden) {
        daemon_ready(daemon);
        sd_notify(false, "READY=1");
    } else {
        daemon_fail(daemon, &err);
    }

    int status = daemon_run(daemon);
    for (enum pool_daemon which = 0; which < POOL_DAEMON_COUNT; which++)
        stop_watching(&master.wards[which]);
    if (!processes_stop(processes_of(&master), master.listed & ~(1U << POOL_KEEPER), &err))
        status = daemon_fail(daemon, &err);
    return status;
}
