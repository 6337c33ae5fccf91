#include "startd/keeper/herd.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "startd/keeper/cgroup_base.h"
#include "startd/keeper/charge.h"
#include "startd/keeper/family.h"
#include "startd/keeper/result.h"
#include "startd/keeper/scratch.h"
#include "startd/keeper/shepherd.h"
#include "startd/keeper/spool.h"
#include "startd/keeper/strays.h"
#include "startd/keeper/visitor.h"

enum {
    IDLE_LIMIT = 8
};

struct herd {
    struct daemon *daemon;
    struct herd_listener changes;
    int spool;
    struct cgroup base;
    int notice_pipe[2];
    struct event *notices;
    GHashTable *shepherds; /* the set of all that live, which owns them */
    GHashTable *busy;      /* by the id of their job */
    GQueue idle;
};

struct shepherd {
    struct herd *herd;
    pid_t pid;
    struct event *end; /* on its pidfd */
    int line;          /* -1 if it is an earlier keeper's, or dismissed */
    struct claim_id job;
    int64_t unattended_ms;
};

static guint hash_id(const void *key)
{
    const struct claim_id *id = key;
    return (guint)id->job.cluster * 65599U + (guint)id->job.proc;
}

static gboolean same_id(const void *a, const void *b)
{
    return claim_id_equal(*(const struct claim_id *)a, *(const struct claim_id *)b);
}

static void dismiss(struct shepherd *shepherd)
{
    if (shepherd->line >= 0)
        close(shepherd->line);
    shepherd->line = -1;
}

static void destroy_shepherd(void *element)
{
    struct shepherd *shepherd = element;
    int pidfd = event_get_fd(shepherd->end);
    event_free(shepherd->end);
    close(pidfd);
    dismiss(shepherd);
    g_free(shepherd);
}

/* A job without a shepherd is over, whether or not it has a result on file. */
static void report(const struct herd *herd, struct herd_listener listener, struct claim_id id,
                   const Keeper__State *state)
{
    const struct shepherd *shepherd = g_hash_table_lookup(herd->busy, &id);
    Keeper__Result lost = result_now(KEEPER__OUTCOME__EVICTED, "the job's shepherd was lost");
    Keeper__Id name = keeper_id_from(id);
    Keeper__Job job = KEEPER__JOB__INIT;
    job.id = &name;
    job.has_record = state->run != NULL;
    job.record = state->run ? state->run->record : job.record;
    g_autoptr(GBytes) amendment = state->run ? spool_read_amendment(herd->spool, id) : NULL;
    job.has_amendment = amendment != NULL;
    if (amendment)
        job.amendment.data = (uint8_t *)g_bytes_get_data(amendment, &job.amendment.len);
    job.has_started_ms = state->has_started_ms;
    job.started_ms = state->started_ms;
    if (!shepherd)
        job.result = state->result ? state->result : &lost;
    listener.report(listener.arg, &job);
}

/* The cause is in errno. */
static void refuse(struct herd *herd, struct claim_id id, const char *attempt)
{
    g_autofree char *reason = g_strdup_printf("cannot %s: %s", attempt, g_strerror(errno));
    Keeper__Result result = result_now(KEEPER__OUTCOME__REFUSED, reason);
    Keeper__State state = KEEPER__STATE__INIT;
    state.result = &result;
    note(&herd->daemon->notes, LOG_LEVEL_ERROR, "%s", reason);
    report(herd, herd->changes, id, &state);
}

static void note_remains(const struct herd *herd, const char *path)
{
    if (path && access(path, F_OK) == 0)
        note(&herd->daemon->notes, LOG_LEVEL_WARNING, "cannot remove all of %s", path);
}

/* Does what a shepherd may have died before doing, unless it is known to have `tried`. */
static void clean_up(const struct herd *herd, struct claim_id id, const Keeper__State *state,
                     bool tried)
{
    g_autofree char *scratch_dir = keeper_scratch_path(&herd->daemon->settings->host, id);
    g_autofree char *private_dir = scratch_private_path(scratch_dir);
    struct cgroup cgroup = spool_cgroup(state);
    if (!tried && !state->result) {
        note(&herd->daemon->notes, LOG_LEVEL_WARNING, "job %d.%d lost its shepherd", id.job.cluster,
             id.job.proc);
        strays_kill_marked(scratch_dir);
    }
    if (!tried) {
        cgroup_remove(&cgroup);
        scratch_remove(scratch_dir);
        scratch_remove(private_dir);
    }
    note_remains(herd, cgroup.directories[CGROUP_KILLING]);
    note_remains(herd, scratch_dir);
    note_remains(herd, private_dir);
}

static void finish_job(struct herd *herd, struct claim_id id, bool tidied)
{
    g_hash_table_remove(herd->busy, &id);
    g_autoptr(Keeper__State) state = spool_read(herd->spool, id);
    clean_up(herd, id, state, tidied);
    Keeper__State news = *state;
    news.run = NULL;
    report(herd, herd->changes, id, &news);
}

static void on_shepherd_ended(evutil_socket_t pidfd, UNUSED short what, void *arg)
{
    struct shepherd *shepherd = arg;
    struct herd *herd = shepherd->herd;
    waitid(P_PIDFD, pidfd, &(siginfo_t){0}, WEXITED | WNOHANG); /* unless it is adopted */
    if (g_hash_table_lookup(herd->busy, &shepherd->job) == shepherd)
        finish_job(herd, shepherd->job, false);
    g_queue_remove(&herd->idle, shepherd);
    g_hash_table_remove(herd->shepherds, shepherd);
}

static void take_notice(struct herd *herd, const struct shepherd_notice *notice)
{
    struct shepherd *shepherd = g_hash_table_lookup(herd->busy, &notice->id);
    if (shepherd && notice->over) {
        finish_job(herd, notice->id, true);
        if (herd->idle.length < IDLE_LIMIT && shepherd->line >= 0)
            g_queue_push_head(&herd->idle, shepherd);
        else
            dismiss(shepherd);
    } else if (shepherd) {
        Keeper__State state = KEEPER__STATE__INIT;
        state.has_started_ms = true;
        state.started_ms = notice->at_ms;
        report(herd, herd->changes, notice->id, &state);
    }
}

static void on_notices(evutil_socket_t pipe_end, UNUSED short what, void *arg)
{
    struct shepherd_notice notices[64];
    ssize_t length = read(pipe_end, notices, sizeof notices);
    for (ssize_t i = 0; i < length / (ssize_t)sizeof *notices; i++)
        take_notice(arg, &notices[i]);
}

static struct shepherd *watch(struct herd *herd, pid_t pid, int pidfd, int line)
{
    struct shepherd *shepherd = g_new(struct shepherd, 1);
    *shepherd = (struct shepherd){.herd = herd, .pid = pid, .line = line};
    shepherd->end = event_new(herd->daemon->base, pidfd, EV_READ, on_shepherd_ended, shepherd);
    event_add(shepherd->end, NULL);
    g_hash_table_add(herd->shepherds, shepherd);
    return shepherd;
}

static void occupy(struct shepherd *shepherd, const Keeper__Run *run)
{
    shepherd->job = keeper_id_to(run->id);
    shepherd->unattended_ms = run->unattended_ms;
    g_hash_table_insert(shepherd->herd->busy, &shepherd->job, shepherd);
}

/* The lock is tested after the pid is opened: if it is still held, the pid was still the same. */
static void adopt(struct herd *herd, struct claim_id id)
{
    g_autoptr(Keeper__State) state = spool_read(herd->spool, id);
    int pidfd = state->run ? pidfd_open(state->shepherd_pid, 0) : -1;
    if (pidfd >= 0 && spool_is_locked(herd->spool, id)) {
        occupy(watch(herd, state->shepherd_pid, pidfd, -1), state->run);
        return;
    }
    if (pidfd >= 0)
        close(pidfd);
    clean_up(herd, id, state, false);
}

/* See tools/anchor.c. */
static char *path_of_membership(const struct host_settings *host)
{
    pid_t anchor = daemon_find(host, "anchor");
    return g_strdup_printf("/proc/%d/cgroup", anchor ? anchor : getpid());
}

static void open_cgroups(struct herd *herd)
{
    g_autofree char *membership_path = path_of_membership(&herd->daemon->settings->host);
    const char *name = herd->daemon->settings->keeper.base_cgroup;
    g_autofree char *mounts = NULL;
    g_autofree char *membership = NULL;
    g_file_get_contents("/proc/self/mountinfo", &mounts, NULL, NULL);
    g_file_get_contents(membership_path, &membership, NULL, NULL);
    struct cgroup_view view = {mounts ? mounts : "", membership ? membership : ""};
    if (name)
        herd->base = cgroup_base_open(name, view, &herd->daemon->notes);
}

/* Root's groups would stay with us while we borrow a user's rights. */
static bool prepare_for_users(const struct host_settings *host, struct error *err)
{
    if (geteuid() != 0)
        return error_set(err, "the keeper must be started by root, or by the user of CONDOR_IDS");
    return scratch_check_place(host->execute_dir, err) &&
           (setgroups(0, NULL) == 0 || error_errno(err, "cannot leave root's groups"));
}

static bool prepare(struct herd *herd, struct error *err)
{
    const struct host_settings *host = &herd->daemon->settings->host;
    if (g_mkdir_with_parents(host->execute_dir, S_IRWXU | S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH))
        return error_errno(err, "EXECUTE: cannot make %s", host->execute_dir);
    if (user_is_chosen(herd->daemon) && !prepare_for_users(host, err))
        return false;
    herd->spool = spool_open(host, err);
    return herd->spool >= 0 && spool_open_pipe(herd->spool, herd->notice_pipe, err);
}

struct herd *herd_create(struct daemon *daemon, struct herd_listener changes, struct error *err)
{
    struct herd *herd = g_new(struct herd, 1);
    *herd = (struct herd){
        .daemon = daemon,
        .changes = changes,
        .spool = -1,
        .notice_pipe = {-1, -1},
        .shepherds = g_hash_table_new_full(NULL, NULL, destroy_shepherd, NULL),
        .busy = g_hash_table_new(hash_id, same_id),
    };
    if (!prepare(herd, err)) {
        herd_destroy(herd);
        return NULL;
    }
    open_cgroups(herd);
    signal(SIGCHLD, SIG_DFL); /* were it ignored, a shepherd's pid could go before we open it */
    herd->notices =
        event_new(daemon->base, herd->notice_pipe[0], EV_READ | EV_PERSIST, on_notices, herd);
    event_add(herd->notices, NULL);

    g_autoptr(GArray) ids = spool_list(herd->spool);
    for (guint i = 0; i < ids->len; i++)
        adopt(herd, g_array_index(ids, struct claim_id, i));
    return herd;
}

void herd_destroy(struct herd *herd)
{
    if (!herd)
        return;
    for (struct shepherd *shepherd; (shepherd = g_queue_pop_head(&herd->idle));) {
        kill(shepherd->pid, SIGKILL);
        waitpid(shepherd->pid, NULL, 0);
    }
    g_hash_table_destroy(herd->busy);
    g_hash_table_destroy(herd->shepherds);
    g_clear_pointer(&herd->notices, event_free);
    close(herd->notice_pipe[0]);
    close(herd->notice_pipe[1]);
    close(herd->spool);
    cgroup_base_close(&herd->base);
    g_free(herd);
}

void herd_list(struct herd *herd, struct herd_listener listener)
{
    g_autoptr(GArray) ids = spool_list(herd->spool);
    for (guint i = 0; i < ids->len; i++) {
        struct claim_id id = g_array_index(ids, struct claim_id, i);
        g_autoptr(Keeper__State) state = spool_read(herd->spool, id);
        report(herd, listener, id, state);
    }
}

void herd_renew(struct herd *herd)
{
    g_autoptr(GList) all = g_hash_table_get_keys(herd->shepherds);
    for (const GList *link = all; link; link = link->next)
        dismiss(link->data);
    g_queue_clear(&herd->idle);
}

guint herd_running(const struct herd *herd)
{
    return g_hash_table_size(herd->busy);
}

/* False, with errno, if there is none and none can be made. */
static bool have_idle_shepherd(struct herd *herd)
{
    if (herd->idle.length > 0)
        return true;
    int line = -1;
    pid_t pid = shepherd_start(herd->daemon, herd->notice_pipe[1], &line);
    if (pid < 0)
        return false;
    int pidfd = pidfd_open(pid, 0);
    if (pidfd < 0) {
        close(line);
        waitpid(pid, NULL, 0);
        return false;
    }
    g_queue_push_head(&herd->idle, watch(herd, pid, pidfd, line));
    return true;
}

static struct cgroup cgroup_for(const struct herd *herd, const Keeper__Run *run)
{
    g_autofree char *scratch_dir =
        keeper_scratch_path(&herd->daemon->settings->host, keeper_id_to(run->id));
    return cgroup_child(&herd->base, strrchr(scratch_dir, '/') + 1);
}

/* The job is on file before it can start, so no later keeper can overlook it. Nor its cgroup,
 * which that keeper might name otherwise. */
static bool assign(struct herd *herd, const Keeper__Run *run, int spool_file)
{
    struct shepherd *shepherd = g_queue_peek_head(&herd->idle);
    AUTO_CGROUP cgroup = cgroup_for(herd, run);
    char none[] = "";
    char *directories[CGROUP_ROLE_COUNT];
    for (int role = 0; role < CGROUP_ROLE_COUNT; role++)
        directories[role] = cgroup.directories[role] ? cgroup.directories[role] : none;
    Keeper__State state = KEEPER__STATE__INIT;
    state.cgroup = directories;
    state.n_cgroup = CGROUP_ROLE_COUNT;
    state.run = (Keeper__Run *)run;
    state.has_shepherd_pid = true;
    state.shepherd_pid = shepherd->pid;
    if (!spool_append(spool_file, &state))
        return false;
    shepherd_assign(shepherd->line, spool_file);
    occupy(g_queue_pop_head(&herd->idle), run);
    return true;
}

void herd_run(struct herd *herd, const Keeper__Run *run)
{
    struct claim_id id = keeper_id_to(run->id);
    if (!have_idle_shepherd(herd)) {
        refuse(herd, id, "make a process");
        return;
    }
    int file = spool_create(herd->spool, id);
    if (file < 0 ? errno != EEXIST : !assign(herd, run, file))
        refuse(herd, id, "write to SPOOL");
    if (file >= 0)
        close(file);
}

/* A shepherd that is starting a process may be stuck opening a pipe or a dead mount, and deaf. It
 * says so first and then looks for orders; we do the reverse, so one of us sees the other.
 * Once the job has started, that process is the step after it, which an interrupt must allow. */
static void give_order(struct shepherd *shepherd, int order)
{
    int pidfd = event_get_fd(shepherd->end);
    pidfd_send_signal(pidfd, order, NULL, 0);
    g_autoptr(Keeper__State) state = spool_read(shepherd->herd->spool, shepherd->job);
    if (state->listening || state->result || (order == SHEPHERD_INTERRUPT && state->has_started_ms))
        return;
    pidfd_send_signal(pidfd, SIGKILL, NULL, 0);
    dismiss(shepherd);
}

void herd_signal(struct herd *herd, struct claim_id id, int order)
{
    struct shepherd *shepherd = g_hash_table_lookup(herd->busy, &id);
    if (shepherd)
        give_order(shepherd, order);
}

void herd_signal_all(struct herd *herd, int order)
{
    g_autoptr(GList) busy = g_hash_table_get_values(herd->busy);
    for (const GList *link = busy; link; link = link->next)
        give_order(link->data, order);
}

void herd_suspend(struct herd *herd, struct claim_id id, bool suspended)
{
    const struct shepherd *shepherd = g_hash_table_lookup(herd->busy, &id);
    siginfo_t order = {.si_signo = SHEPHERD_SUSPEND, .si_code = SI_QUEUE};
    order.si_value.sival_int = suspended;
    if (shepherd)
        pidfd_send_signal(event_get_fd(shepherd->end), order.si_signo, &order, 0);
}

void herd_amend(struct herd *herd, const Keeper__Amendment *amendment)
{
    struct claim_id id = keeper_id_to(amendment->id);
    if (g_hash_table_contains(herd->busy, &id) && !spool_amend(herd->spool, id, amendment->text))
        note(&herd->daemon->notes, LOG_LEVEL_ERROR, "cannot write to SPOOL: %s", g_strerror(errno));
}

void herd_visit(struct herd *herd, const Keeper__Visit *visit)
{
    struct claim_id id = keeper_id_to(visit->id);
    g_autoptr(Keeper__State) state = spool_read(herd->spool, id);
    if (state->run && g_hash_table_contains(herd->busy, &id))
        visitor_start(herd->daemon, state->run, visit->errand);
}

bool herd_measure(struct herd *herd, struct claim_id id, bool with_disk, Keeper__Usage *usage)
{
    const struct shepherd *shepherd = g_hash_table_lookup(herd->busy, &id);
    if (!shepherd)
        return false;
    g_autofree char *scratch_dir = keeper_scratch_path(&herd->daemon->settings->host, id);
    g_autoptr(Keeper__State) state = spool_read(herd->spool, id);
    struct cgroup cgroup = spool_cgroup(state);
    struct cgroup_reading reading = cgroup_read(&cgroup);
    family_measure(shepherd->pid, usage);
    if (cgroup.directories[CGROUP_CPU_TIME])
        usage->cpu_ms = reading.user_cpu_ms + reading.system_cpu_ms;
    if (cgroup.directories[CGROUP_MEMORY])
        usage->resident_kib = reading.resident_kib;
    usage->disk_kib = with_disk ? scratch_size_kib(scratch_dir) : 0;
    return true;
}

void herd_note_unattended(struct herd *herd, int64_t since_ms)
{
    if (!spool_note_unattended(herd->spool, since_ms))
        note(&herd->daemon->notes, LOG_LEVEL_ERROR, "cannot write to SPOOL: %s", g_strerror(errno));
}

int64_t herd_unattended_since_ms(const struct herd *herd)
{
    return spool_unattended_since_ms(herd->spool);
}

int64_t herd_expire(struct herd *herd, int64_t unattended_ms)
{
    int64_t next_ms = NEVER;
    g_autoptr(GList) busy = g_hash_table_get_values(herd->busy);
    for (const GList *link = busy; link; link = link->next) {
        struct shepherd *shepherd = link->data;
        if (shepherd->unattended_ms <= unattended_ms)
            give_order(shepherd, SHEPHERD_KILL);
        else
            next_ms = MIN(next_ms, shepherd->unattended_ms);
    }
    return next_ms;
}

void herd_forget(struct herd *herd, struct claim_id id)
{
    if (!g_hash_table_contains(herd->busy, &id))
        spool_remove(herd->spool, id);
}
