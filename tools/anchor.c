/* anchor.c: croft-anchor, which keeps a systemd unit, and so a delegated cgroup, alive for the
 * jobs.
 *
 * A v2 cgroup that passes controllers on can take no process. So systemd cannot start a unit again
 * while jobs run in cgroups below it, and the daemons, which are restarted, need another unit than
 * the jobs. This is the process of the jobs' unit: the keeper finds it by its pid file. */
#include <systemd/sd-daemon.h>

#include "common/daemon/daemon.h"
#include "tools/pool/processes.h"

int main(int argc, char **argv)
{
    OWNED(daemon) *daemon = daemon_start(argc, argv, "anchor");
    daemon_ready(daemon);
    sd_notify(false, "READY=1");
    int status = daemon_run(daemon);

    /* Jobs that the keeper stops count as evicted, and run again. */
    struct processes processes = {daemon->config_path, &daemon->settings->host};
    struct error err;
    return processes_stop(processes, 1U << POOL_KEEPER, &err) ? status : daemon_fail(daemon, &err);
}
