#include "startd/keeper/shepherd.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/daemon/daemon.h"
#include "startd/keeper/scratch.h"
#include "startd/keeper/spawn.h"
#include "startd/keeper/spool.h"
#include "startd/keeper/strays.h"

Keeper__Result shepherd_result(Keeper__Outcome outcome, const char *reason)
{
    Keeper__Result result = KEEPER__RESULT__INIT;
    result.at_ms = daemon_now_ms();
    result.outcome = outcome;
    result.reason = (char *)reason;
    result.has_code = result.has_subcode = true;
    result.has_user_cpu_ms = result.has_system_cpu_ms = result.has_peak_memory_kib = true;
    return result;
}

static bool sign_in(const struct shepherd_brief *brief)
{
    Keeper__State state = KEEPER__STATE__INIT;
    state.has_record = state.has_shepherd_pid = state.has_unattended_ms = true;
    state.record = brief->run->record;
    state.shepherd_pid = getpid();
    state.unattended_ms = brief->run->unattended_ms;
    return spool_append(brief->spool_file, &state);
}

/* Holding the keeper's socket, locks or log would keep them alive after it. */
static void leave_keeper(const struct shepherd_brief *brief)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    unsigned low = MIN(brief->spool_file, brief->notice_pipe);
    unsigned high = MAX(brief->spool_file, brief->notice_pipe);
    close_range(STDERR_FILENO + 1, low - 1, 0);
    close_range(low + 1, high - 1, 0);
    close_range(high + 1, UINT_MAX, 0);

    setsid();
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_NAME, "croft-shepherd");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

static void announce_start(const struct shepherd_brief *brief)
{
    struct start_notice notice = {keeper_id_to(brief->run->id), daemon_now_ms()};
    Keeper__State state = KEEPER__STATE__INIT;
    state.has_started_ms = true;
    state.started_ms = notice.at_ms;
    spool_append(brief->spool_file, &state);
    /* This fails only if the keeper is dead, and the next one reads the spool. */
    UNUSED ssize_t written = write(brief->notice_pipe, &notice, sizeof notice);
}

/* Reaps the job's orphans too. True once the job's own process has ended. */
static bool reap(pid_t job, int *status)
{
    for (pid_t pid; (pid = waitpid(-1, status, WNOHANG)) > 0;)
        if (pid == job)
            return true;
    return false;
}

/* As in HTCondor, the soft signal is for the job's own process, to pass on as it sees fit. */
static Keeper__Result await_job(pid_t job, int stop_signal)
{
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SHEPHERD_INTERRUPT);
    sigaddset(&awaited, SHEPHERD_KILL);

    int status = 0;
    bool stopped = false;
    for (int got = sigwaitinfo(&awaited, NULL); !reap(job, &status);
         got = sigwaitinfo(&awaited, NULL)) {
        if (got == SHEPHERD_KILL || (got == SHEPHERD_INTERRUPT && !stopped)) {
            kill(job, got == SHEPHERD_KILL ? SIGKILL : stop_signal);
            stopped = true;
        }
    }
    if (stopped)
        return shepherd_result(KEEPER__OUTCOME__EVICTED, "the machine stopped the job");
    Keeper__Result result = shepherd_result(
        WIFEXITED(status) ? KEEPER__OUTCOME__EXITED : KEEPER__OUTCOME__SIGNALLED, NULL);
    result.code = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
    return result;
}

static int64_t milliseconds(struct timeval time)
{
    return (int64_t)time.tv_sec * MS_PER_S + time.tv_usec / G_TIME_SPAN_MILLISECOND;
}

static void add_usage(Keeper__Result *result)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_CHILDREN, &usage);
    result->user_cpu_ms = milliseconds(usage.ru_utime);
    result->system_cpu_ms = milliseconds(usage.ru_stime);
    result->peak_memory_kib = usage.ru_maxrss;
}

static void spool_result(const struct shepherd_brief *brief, Keeper__Result result)
{
    Keeper__State state = KEEPER__STATE__INIT;
    state.result = &result;
    spool_append(brief->spool_file, &state);
}

static void run_job(const struct shepherd_brief *brief)
{
    struct spawn_failure failure = {0};
    pid_t job = spawn_job(brief->run, &brief->open_files, &failure);
    Keeper__Result result;
    if (job < 0) {
        result = shepherd_result(failure.outcome, failure.reason);
        result.code = (int32_t)failure.code;
        result.subcode = failure.error_number;
    } else {
        announce_start(brief);
        result = await_job(job, brief->run->stop_signal);
    }
    strays_kill_descendants();
    add_usage(&result);
    spool_result(brief, result);
    g_free(failure.reason);
}

static _Noreturn void tend(const struct shepherd_brief *brief)
{
    if (!sign_in(brief))
        _exit(errno);
    leave_keeper(brief);

    struct error err;
    if (scratch_create(brief->scratch_dir, brief->run, &err))
        run_job(brief);
    else
        spool_result(brief, shepherd_result(KEEPER__OUTCOME__REFUSED, err.cause));
    scratch_remove(brief->scratch_dir);
    _exit(EXIT_SUCCESS);
}

/* The child keeps every signal blocked, or the keeper's handlers would answer for it. */
pid_t shepherd_start(const struct shepherd_brief *brief)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t pid = fork();
    if (pid == 0)
        tend(brief);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return pid;
}
