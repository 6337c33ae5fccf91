#include "startd/keeper/shepherd.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "startd/keeper/family.h"
#include "startd/keeper/scratch.h"
#include "startd/keeper/spawn.h"
#include "startd/keeper/spool.h"
#include "startd/keeper/strays.h"

struct post {
    const struct daemon *daemon; /* for its settings: the loop and the log are the keeper's */
    int notice_pipe;
    int line;
};

struct charge {
    const Keeper__Run *run;
    int spool_file;
    struct rusage usage;
    bool suspended;
    bool stopped;
};

/* A message of one byte that carries one descriptor. */
struct parcel {
    struct msghdr message;
    struct iovec payload;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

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

static void parcel_init(struct parcel *parcel)
{
    *parcel = (struct parcel){
        .message = {.msg_iov = &parcel->payload,
                    .msg_iovlen = 1,
                    .msg_control = parcel->control,
                    .msg_controllen = sizeof parcel->control},
        .payload = {&parcel->byte, 1},
    };
}

/* This fails only if the shepherd is dead, which the keeper is about to learn. */
void shepherd_assign(int line, int spool_file)
{
    struct parcel parcel;
    parcel_init(&parcel);
    struct cmsghdr *header = CMSG_FIRSTHDR(&parcel.message);
    *header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &spool_file, sizeof(int));
    sendmsg(line, &parcel.message, MSG_NOSIGNAL);
}

/* The next job's spool file, or -1 if there will be none. */
static int await_assignment(int line)
{
    struct parcel parcel;
    parcel_init(&parcel);
    int spool_file = -1;
    if (recvmsg(line, &parcel.message, MSG_CMSG_CLOEXEC) > 0 && CMSG_FIRSTHDR(&parcel.message))
        memcpy(&spool_file, CMSG_DATA(CMSG_FIRSTHDR(&parcel.message)), sizeof(int));
    return spool_file;
}

/* This fails only if the keeper is dead, and the next one reads the spool. */
static void notify(const struct post *post, struct shepherd_notice notice)
{
    UNUSED ssize_t written = write(post->notice_pipe, &notice, sizeof notice);
}

static void announce_start(const struct post *post, const struct charge *charge)
{
    Keeper__State state = KEEPER__STATE__INIT;
    state.has_started_ms = true;
    state.started_ms = daemon_now_ms();
    spool_append(charge->spool_file, &state);
    notify(post, (struct shepherd_notice){keeper_id_to(charge->run->id), false, state.started_ms});
}

static sigset_t awaited_signals(void)
{
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SHEPHERD_INTERRUPT);
    sigaddset(&awaited, SHEPHERD_KILL);
    sigaddset(&awaited, SHEPHERD_SUSPEND);
    return awaited;
}

/* An order that came too late for the last job is not meant for the next. */
static void drop_pending_signals(void)
{
    sigset_t awaited = awaited_signals();
    while (sigtimedwait(&awaited, NULL, &(struct timespec){0}) > 0)
        continue;
}

/* Reaps the job's orphans too. True once the job's own process has ended. */
static bool reap(struct charge *charge, pid_t job, int *status)
{
    for (pid_t pid; (pid = strays_reap(status, &charge->usage)) > 0;)
        if (pid == job)
            return true;
    return false;
}

static void set_suspended(struct charge *charge, bool suspended)
{
    if (suspended != charge->suspended)
        family_signal(getpid(), suspended ? SIGSTOP : SIGCONT);
    charge->suspended = suspended;
}

/* As in HTCondor, the soft signal is for the job's own process, to pass on as it sees fit. */
static void obey(struct charge *charge, pid_t job, const siginfo_t *order)
{
    if (order->si_signo == SHEPHERD_KILL) {
        kill(job, SIGKILL);
        charge->stopped = true;
    } else if (order->si_signo == SHEPHERD_INTERRUPT && !charge->stopped) {
        set_suspended(charge, false);
        kill(job, charge->run->stop_signal);
        charge->stopped = true;
    } else if (order->si_signo == SHEPHERD_SUSPEND && !charge->stopped) {
        set_suspended(charge, order->si_value.sival_int);
    }
}

static Keeper__Result await_job(struct charge *charge, pid_t job)
{
    sigset_t awaited = awaited_signals();
    int status = 0;
    for (;;) {
        siginfo_t order = {0};
        sigwaitinfo(&awaited, &order);
        if (reap(charge, job, &status))
            break;
        obey(charge, job, &order);
    }
    if (charge->stopped)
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

static void spool_result(const struct charge *charge, Keeper__Result result)
{
    result.user_cpu_ms = milliseconds(charge->usage.ru_utime);
    result.system_cpu_ms = milliseconds(charge->usage.ru_stime);
    result.peak_memory_kib = charge->usage.ru_maxrss;
    Keeper__State state = KEEPER__STATE__INIT;
    state.result = &result;
    spool_append(charge->spool_file, &state);
}

static void run_job(const struct post *post, struct charge *charge)
{
    struct spawn_failure failure = {0};
    pid_t job = spawn_job(charge->run, &post->daemon->inherited_descriptor_limit, &failure);
    Keeper__Result result;
    if (job < 0) {
        result = shepherd_result(failure.outcome, failure.reason);
        result.code = (int32_t)failure.code;
        result.subcode = failure.error_number;
    } else {
        announce_start(post, charge);
        result = await_job(charge, job);
    }
    strays_kill_descendants(&charge->usage);
    spool_result(charge, result);
    g_free(failure.reason);
}

static void tend(const struct post *post, int spool_file)
{
    g_autoptr(Keeper__State) state = spool_read_file(spool_file);
    if (!state->run)
        _exit(EXIT_FAILURE);
    struct charge charge = {.run = state->run, .spool_file = spool_file};
    struct claim_id id = keeper_id_to(state->run->id);
    g_autofree char *scratch_dir = keeper_scratch_path(&post->daemon->settings->host, id);
    drop_pending_signals();

    struct error err;
    if (scratch_create(scratch_dir, state->run, &err))
        run_job(post, &charge);
    else
        spool_result(&charge, shepherd_result(KEEPER__OUTCOME__REFUSED, err.cause));
    scratch_remove(scratch_dir);
    close(spool_file);
    notify(post, (struct shepherd_notice){.id = id, .over = true});
}

/* Holding the keeper's sockets or log would keep them alive after it. */
static void leave_keeper(const struct post *post)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    unsigned low = MIN(post->line, post->notice_pipe);
    unsigned high = MAX(post->line, post->notice_pipe);
    close_range(STDERR_FILENO + 1, low - 1, 0);
    close_range(low + 1, high - 1, 0);
    close_range(high + 1, UINT_MAX, 0);

    setsid();
    prctl(PR_SET_NAME, "croft-shepherd");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

static _Noreturn void serve(const struct post *post)
{
    leave_keeper(post);
    for (int spool_file; (spool_file = await_assignment(post->line)) >= 0;)
        tend(post, spool_file);
    _exit(EXIT_SUCCESS);
}

/* The child keeps every signal blocked, or the keeper's handlers would answer for it. */
pid_t shepherd_start(const struct daemon *daemon, int notice_pipe, int *line)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t pid = fork();
    if (pid == 0)
        serve(&(struct post){daemon, notice_pipe, ends[1]});
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(ends[1]);
    if (pid < 0)
        close(ends[0]);
    *line = ends[0];
    return pid;
}
