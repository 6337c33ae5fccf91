#include "startd/keeper/visitor.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "startd/keeper/spawn.h"
#include "startd/keeper/strays.h"

enum {
    GRACE_MS = 30 * MS_PER_S
};

static struct command command_of(const Keeper__Run *run, const Keeper__Errand *errand,
                                 const char *scratch_dir)
{
    char **variables = command_words(errand->environment, errand->n_environment);
    variables = g_environ_setenv(variables, "_CONDOR_SCRATCH_DIR", scratch_dir, true);
    variables = g_environ_setenv(variables, "CROFT_JOB_OUTPUT", run->output, true);
    return (struct command){
        .directory = run->directory,
        .arguments = command_words(errand->arguments, errand->n_arguments),
        .environment = g_environ_setenv(variables, "CROFT_JOB_ERROR", run->error, true),
        .input = "/dev/null",
        .output = "/dev/null",
        .error = "/dev/null",
    };
}

static void await_end(pid_t pid, const char *scratch_dir)
{
    struct pollfd end = {.fd = pidfd_open(pid, 0), .events = POLLIN};
    for (bool job_lasts = true; job_lasts;) {
        job_lasts = access(scratch_dir, F_OK) == 0;
        if (poll(&end, 1, GRACE_MS) > 0)
            return;
    }
}

/* In a process of its own, since finding the user and starting the command can both hang. */
static _Noreturn void escort(const struct daemon *daemon, const Keeper__Run *run,
                             const Keeper__Errand *errand)
{
    close_range(STDERR_FILENO + 1, UINT_MAX, 0);
    prctl(PR_SET_NAME, "croft-visitor");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    struct error err;
    const struct user *user = NULL;
    if (user_is_chosen(daemon) && !(user = user_choose(daemon, run, &err)))
        _exit(EXIT_FAILURE);
    const char *scratch_dir = keeper_scratch_path(&daemon->settings->host, keeper_id_to(run->id));
    struct command command = command_of(run, errand, scratch_dir);
    struct confines confines = {user, &(struct cgroup){{0}},
                                .open_files = daemon->inherited_descriptor_limit};
    Keeper__Result failure;
    pid_t pid = spawn(&command, &confines, &failure, &err);
    if (pid > 0)
        await_end(pid, scratch_dir);
    strays_kill_descendants(&(struct rusage){0});
    _exit(EXIT_SUCCESS);
}

static void on_escort_ended(evutil_socket_t pidfd, UNUSED short what, UNUSED void *arg)
{
    waitid(P_PIDFD, pidfd, &(siginfo_t){0}, WEXITED | WNOHANG);
    close(pidfd);
}

void visitor_start(struct daemon *daemon, const Keeper__Run *run, const Keeper__Errand *errand)
{
    pid_t pid = spawn_deaf_copy();
    if (pid == 0)
        escort(daemon, run, errand);
    int pidfd = pid > 0 ? pidfd_open(pid, 0) : -1;
    if (pidfd >= 0)
        event_base_once(daemon->base, pidfd, EV_READ, on_escort_ended, NULL, NULL);
    else
        note(&daemon->notes, LOG_LEVEL_ERROR, "cannot make a process: %s", g_strerror(errno));
}
