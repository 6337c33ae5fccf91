#include "startd/keeper/charge.h"

#include <sys/wait.h>
#include <unistd.h>

#include "startd/keeper/errand.h"
#include "startd/keeper/family.h"
#include "startd/keeper/gauge.h"
#include "startd/keeper/result.h"
#include "startd/keeper/scratch.h"
#include "startd/keeper/spool.h"
#include "startd/keeper/strays.h"

enum {
    NS_PER_MS = 1000 * 1000,
    KIB_PER_MIB = 1024,
    SHELL_SIGNAL_BASE = 128,
};

struct charge {
    const Keeper__Run *run;
    int spool_file;
    struct charge_listener listener;
    const char *scratch_dir;
    const char *private_dir;
    struct confines confines;
    bool suspended;
    bool interrupted;
    bool killed;
    struct gauge gauge;
    Keeper__Result usage; /* of the job, without its errands */
    int64_t input_bytes;
    int64_t output_bytes;
    Keeper__Result result;
    struct error err; /* which the result may borrow */
};

/* The first process of the job or of an errand. */
struct process {
    pid_t pid; /* 0 once it is reaped */
    int stop_signal;
    bool stopped; /* by us */
    int status;
    struct rusage usage; /* with all that descended from it */
};

/* Returns false. */
static bool conclude(struct charge *charge, Keeper__Result result)
{
    charge->result = result;
    return false;
}

static bool evict(struct charge *charge)
{
    return conclude(charge, result_now(KEEPER__OUTCOME__EVICTED, "the machine stopped the job"));
}

static void set_suspended(struct charge *charge, bool suspended)
{
    if (suspended != charge->suspended)
        family_signal(getpid(), suspended ? SIGSTOP : SIGCONT);
    charge->suspended = suspended;
}

static void stop(struct process *process, int signal_number)
{
    if (process->pid <= 0)
        return;
    kill(process->pid, signal_number);
    process->stopped = true;
}

/* As in HTCondor, the soft signal is for the job's own process, to pass on as it sees fit. */
static void obey(struct charge *charge, struct process *process, const siginfo_t *order)
{
    bool leaving = charge->interrupted || charge->killed;
    if (order->si_signo == SHEPHERD_KILL) {
        stop(process, SIGKILL);
        charge->killed = true;
    } else if (order->si_signo == SHEPHERD_INTERRUPT && !leaving) {
        set_suspended(charge, false);
        stop(process, process->stop_signal);
        charge->interrupted = true;
    } else if (order->si_signo == SHEPHERD_SUSPEND && !leaving) {
        set_suspended(charge, order->si_value.sival_int);
    }
}

/* An order, or SIGCHLD. False if there is none within `patience_ms`, which may be NEVER. */
static bool await_signal(siginfo_t *order, int64_t patience_ms)
{
    struct timespec patience = {whole_seconds(patience_ms), patience_ms % MS_PER_S * NS_PER_MS};
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SHEPHERD_INTERRUPT);
    sigaddset(&awaited, SHEPHERD_KILL);
    sigaddset(&awaited, SHEPHERD_SUSPEND);
    return sigtimedwait(&awaited, order, patience_ms == NEVER ? NULL : &patience) > 0;
}

static void take_pending_orders(struct charge *charge)
{
    for (siginfo_t order; await_signal(&order, 0);)
        obey(charge, &(struct process){0}, &order);
}

/* Orphans too. */
static void reap(struct process *process)
{
    for (pid_t pid; process->pid && (pid = strays_reap(&process->status, &process->usage)) > 0;)
        if (pid == process->pid)
            process->pid = 0;
}

/* False if the job is to be held for its memory. */
static bool await_end(struct charge *charge, struct process *process)
{
    if (charge->suspended)
        family_signal(getpid(), SIGSTOP);
    while (process->pid) {
        int64_t patience_ms = gauge_tick(&charge->gauge);
        if (charge->gauge.exceeded)
            stop(process, SIGKILL);
        siginfo_t order = {0};
        await_signal(&order, patience_ms);
        reap(process);
        obey(charge, process, &order);
    }
    cgroup_kill(charge->confines.cgroup);
    strays_kill_descendants(&process->usage);
    gauge_look(&charge->gauge);
    return !charge->gauge.exceeded || conclude(charge, gauge_verdict(&charge->gauge, &charge->err));
}

/* While it is not, the keeper kills the shepherd in place of giving it an order. */
static void set_listening(const struct charge *charge, bool listening)
{
    Keeper__State news = KEEPER__STATE__INIT;
    news.has_listening = true;
    news.listening = listening;
    spool_append(charge->spool_file, &news);
}

static bool run_prepared_errand(struct charge *charge, const struct errand *errand)
{
    struct process process = {.stop_signal = SIGTERM};
    process.pid = spawn(&errand->command, &charge->confines, &charge->result, &charge->err);
    if (process.pid < 0)
        return conclude(charge, errand_refusal(errand, &charge->err));
    set_listening(charge, true);
    if (!await_end(charge, &process))
        return false;
    if (process.status == 0)
        return true;
    return process.stopped ? evict(charge)
                           : conclude(charge, errand_failure(errand, process.status, &charge->err));
}

static bool run_errand(struct charge *charge, const Keeper__Errand *order,
                       const Keeper__Result *job, int64_t *moved_bytes)
{
    struct errand errand = {order, job, charge->scratch_dir, charge->private_dir, {0}};
    bool done = errand_prepare(&errand, &charge->err)
                    ? run_prepared_errand(charge, &errand)
                    : conclude(charge, errand_refusal(&errand, &charge->err));
    *moved_bytes = done ? errand_moved_bytes(&errand) : 0;
    errand_clear(&errand);
    return done;
}

static bool run_before(struct charge *charge)
{
    if (!charge->run->before)
        return true;
    if (!run_errand(charge, charge->run->before, NULL, &charge->input_bytes))
        return false;
    set_listening(charge, false);
    take_pending_orders(charge);
    return !(charge->interrupted || charge->killed) || evict(charge);
}

static void run_after(struct charge *charge)
{
    if (!charge->run->after)
        return;
    set_listening(charge, false);
    take_pending_orders(charge);
    if (charge->killed)
        evict(charge);
    else if (run_errand(charge, charge->run->after, &charge->result, &charge->output_bytes))
        charge->result.at_ms = daemon_now_ms();
}

static void announce_start(const struct charge *charge)
{
    Keeper__State news = KEEPER__STATE__INIT;
    news.has_started_ms = news.has_listening = news.listening = true;
    news.started_ms = daemon_now_ms();
    spool_append(charge->spool_file, &news);
    charge->listener.started(charge->listener.arg, keeper_id_to(charge->run->id), news.started_ms);
}

/* A batch system ends an allocation with SIGTERM for every process, ours perhaps a moment after the
 * job's. A job that dies of that has not failed. */
static bool was_swept_away(struct charge *charge, int status)
{
    if (WIFSIGNALED(status) ? WTERMSIG(status) != SIGTERM
                            : WEXITSTATUS(status) != SHELL_SIGNAL_BASE + SIGTERM)
        return false;
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SHEPHERD_INTERRUPT);
    return charge->interrupted || sigtimedwait(&interrupt, NULL, &(struct timespec){1, 0}) > 0;
}

static bool run_job(struct charge *charge)
{
    const Keeper__Run *run = charge->run;
    struct command command = {
        .directory = run->directory,
        .arguments = command_words(run->arguments, run->n_arguments),
        .environment = command_words(run->environment, run->n_environment),
        .input = run->input,
        .output = run->output,
        .error = run->error,
    };
    struct process process = {.stop_signal = run->stop_signal};
    process.pid = spawn(&command, &charge->confines, &charge->result, &charge->err);
    command_clear(&command);
    if (process.pid < 0)
        return false;
    announce_start(charge);
    struct cgroup_reading start = charge->gauge.last;
    bool within_limit = await_end(charge, &process);
    gauge_account(&charge->gauge, &start, &process.usage, &charge->usage);
    if (!within_limit)
        return false;
    charge->result = result_of_status(process.status);
    if (process.stopped || was_swept_away(charge, process.status))
        evict(charge);
    return true;
}

static bool make_room(struct charge *charge, enum memory_policy policy)
{
    const Keeper__Run *run = charge->run;
    const struct user *user = charge->confines.user;
    struct cgroup_limits limits = {run->cpus, run->memory_mib, policy};
    if (policy == MEMORY_POLICY_HARD)
        charge->gauge.limit_kib = MAX(limits.memory_mib, 0) * KIB_PER_MIB;
    struct error *err = &charge->err;
    bool made = cgroup_create(charge->confines.cgroup, limits, err) &&
                scratch_create(charge->scratch_dir, user, err) &&
                scratch_add_files(charge->scratch_dir, run->files, run->n_files, err) &&
                (!charge->private_dir || scratch_create(charge->private_dir, user, err));
    return made || conclude(charge, result_now(KEEPER__OUTCOME__REFUSED, err->cause));
}

static void see_through(struct charge *charge, const struct daemon *daemon)
{
    OWNED(user) *user = NULL;
    if (user_is_chosen(daemon) && !(user = user_choose(daemon, charge->run, &charge->err))) {
        conclude(charge, result_held(HOLD_NO_ACCOUNT, 0, charge->err.cause));
        return;
    }
    charge->confines.user = user;
    if (make_room(charge, daemon->settings->keeper.memory_policy) && run_before(charge) &&
        run_job(charge))
        run_after(charge);
    strays_kill_descendants(&(struct rusage){0}); /* a child that failed to start */
}

static void spool_result(struct charge *charge)
{
    charge->result.user_cpu_ms = charge->usage.user_cpu_ms;
    charge->result.system_cpu_ms = charge->usage.system_cpu_ms;
    charge->result.peak_memory_kib = charge->usage.peak_memory_kib;
    charge->result.input_bytes = charge->input_bytes;
    charge->result.output_bytes = charge->output_bytes;
    Keeper__State news = KEEPER__STATE__INIT;
    news.result = &charge->result;
    spool_append_patiently(charge->spool_file, &news);
}

void charge_tend(const struct daemon *daemon, const Keeper__State *state, int spool_file,
                 struct charge_listener listener)
{
    const Keeper__Run *run = state->run;
    g_autofree char *scratch_dir =
        keeper_scratch_path(&daemon->settings->host, keeper_id_to(run->id));
    g_autofree char *private_dir =
        run->before || run->after ? scratch_private_path(scratch_dir) : NULL;
    struct cgroup cgroup = spool_cgroup(state);
    struct charge charge = {
        .run = run,
        .spool_file = spool_file,
        .listener = listener,
        .scratch_dir = scratch_dir,
        .private_dir = private_dir,
        .confines = {.cgroup = &cgroup,
                     .open_files = daemon->inherited_descriptor_limit,
                     .pinned_as = state->run},
        .gauge.cgroup = &cgroup,
    };
    take_pending_orders(&(struct charge){0}); /* those that came too late for the last job */

    see_through(&charge, daemon);
    spool_result(&charge);
    cgroup_remove(&cgroup);
    scratch_remove(scratch_dir);
    if (private_dir)
        scratch_remove(private_dir);
}
