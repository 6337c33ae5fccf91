#include "startd/keeper/herd.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "startd/keeper/scratch.h"
#include "startd/keeper/shepherd.h"
#include "startd/keeper/spool.h"
#include "startd/keeper/strays.h"

struct herd {
    struct daemon *daemon;
    struct herd_listener changes;
    int spool;
    int notice_pipe[2];
    struct event *notices;
    GHashTable *running; /* struct job by id */
};

struct job {
    struct herd *herd;
    struct claim_id id;
    struct event *shepherd; /* on its pidfd */
    int64_t unattended_ms;
    bool adopted;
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

static void destroy_job(void *element)
{
    struct job *job = element;
    int pidfd = event_get_fd(job->shepherd);
    event_free(job->shepherd);
    close(pidfd);
    g_free(job);
}

static char *scratch_of(const struct herd *herd, struct claim_id id)
{
    return keeper_scratch_path(&herd->daemon->settings->host, id);
}

/* A job without a shepherd is over, whether or not it has a result on file. */
static void report(const struct herd *herd, struct herd_listener listener, struct claim_id id,
                   Keeper__State state)
{
    const struct job *job = g_hash_table_lookup(herd->running, &id);
    Keeper__Result lost = shepherd_result(KEEPER__OUTCOME__EVICTED, "the job's shepherd was lost");
    if (job)
        state.result = NULL;
    else if (!state.result)
        state.result = &lost;
    if (job && job->adopted && !state.has_started_ms) { /* its notice goes to a dead keeper */
        state.has_started_ms = true;
        state.started_ms = daemon_now_ms();
    }
    listener.report(listener.arg, id, &state);
}

static void refuse(struct herd *herd, struct claim_id id, const char *attempt, int error_number)
{
    g_autofree char *reason = g_strdup_printf("cannot %s: %s", attempt, g_strerror(error_number));
    Keeper__Result result = shepherd_result(KEEPER__OUTCOME__REFUSED, reason);
    Keeper__State state = KEEPER__STATE__INIT;
    state.result = &result;
    note(&herd->daemon->notes, LOG_LEVEL_ERROR, "%s", reason);
    report(herd, herd->changes, id, state);
}

/* Does what a shepherd may have died before doing. */
static void clean_up(const struct herd *herd, struct claim_id id, const Keeper__State *state)
{
    const struct notes *notes = &herd->daemon->notes;
    g_autofree char *scratch_dir = scratch_of(herd, id);
    if (!state->result) {
        note(notes, LOG_LEVEL_WARNING, "job %d.%d lost its shepherd", id.job.cluster, id.job.proc);
        strays_kill_marked(scratch_dir);
    }
    if (!scratch_remove(scratch_dir))
        note(notes, LOG_LEVEL_WARNING, "cannot remove all of %s", scratch_dir);
}

static void on_shepherd_ended(evutil_socket_t pidfd, UNUSED short what, void *arg)
{
    struct herd *herd = ((struct job *)arg)->herd;
    struct claim_id id = ((struct job *)arg)->id;
    siginfo_t end = {0};
    waitid(P_PIDFD, pidfd, &end, WEXITED | WNOHANG); /* an adopted one is not ours to reap */
    g_hash_table_remove(herd->running, &id);
    if (end.si_code == CLD_EXITED && end.si_status != 0) {
        refuse(herd, id, "write to SPOOL", end.si_status);
        return;
    }
    g_autoptr(Keeper__State) state = spool_read(herd->spool, id);
    clean_up(herd, id, state);
    Keeper__State news = *state;
    news.has_record = false;
    report(herd, herd->changes, id, news);
}

static void on_notice(evutil_socket_t pipe_end, UNUSED short what, void *arg)
{
    struct herd *herd = arg;
    struct start_notice notices[64];
    ssize_t length = read(pipe_end, notices, sizeof notices);
    for (ssize_t i = 0; i < length / (ssize_t)sizeof *notices; i++) {
        Keeper__State state = KEEPER__STATE__INIT;
        state.has_started_ms = true;
        state.started_ms = notices[i].at_ms;
        if (g_hash_table_contains(herd->running, &notices[i].id))
            report(herd, herd->changes, notices[i].id, state);
    }
}

static struct job *watch(struct herd *herd, struct claim_id id, int pidfd, int64_t unattended_ms)
{
    struct job *job = g_new(struct job, 1);
    *job = (struct job){.herd = herd, .id = id, .unattended_ms = unattended_ms};
    job->shepherd = event_new(herd->daemon->base, pidfd, EV_READ, on_shepherd_ended, job);
    event_add(job->shepherd, NULL);
    g_hash_table_insert(herd->running, &job->id, job);
    return job;
}

/* The lock is tested after the pid is opened: if it is still held, the pid was still the same. */
static void adopt(struct herd *herd, struct claim_id id)
{
    g_autoptr(Keeper__State) state = spool_read(herd->spool, id);
    int pidfd = pidfd_open(state->shepherd_pid, 0);
    if (pidfd >= 0 && spool_is_locked(herd->spool, id)) {
        watch(herd, id, pidfd, state->unattended_ms)->adopted = true;
        return;
    }
    if (pidfd >= 0)
        close(pidfd);
    clean_up(herd, id, state);
}

static bool prepare(struct herd *herd, struct error *err)
{
    const struct host_settings *host = &herd->daemon->settings->host;
    if (g_mkdir_with_parents(host->execute_dir, S_IRWXU | S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH))
        return error_errno(err, "EXECUTE: cannot make %s", host->execute_dir);
    if (pipe2(herd->notice_pipe, O_CLOEXEC) != 0)
        return error_errno(err, "cannot make a pipe");
    herd->spool = spool_open(host, err);
    return herd->spool >= 0;
}

struct herd *herd_create(struct daemon *daemon, struct herd_listener changes, struct error *err)
{
    struct herd *herd = g_new(struct herd, 1);
    *herd = (struct herd){
        .daemon = daemon,
        .changes = changes,
        .spool = -1,
        .notice_pipe = {-1, -1},
        .running = g_hash_table_new_full(hash_id, same_id, NULL, destroy_job),
    };
    if (!prepare(herd, err)) {
        herd_destroy(herd);
        return NULL;
    }
    signal(SIGCHLD, SIG_DFL); /* were it ignored, a shepherd's pid could go before we open it */
    herd->notices =
        event_new(daemon->base, herd->notice_pipe[0], EV_READ | EV_PERSIST, on_notice, herd);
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
    g_hash_table_destroy(herd->running);
    g_clear_pointer(&herd->notices, event_free);
    close(herd->notice_pipe[0]);
    close(herd->notice_pipe[1]);
    close(herd->spool);
    g_free(herd);
}

void herd_list(struct herd *herd, struct herd_listener listener)
{
    g_autoptr(GArray) ids = spool_list(herd->spool);
    for (guint i = 0; i < ids->len; i++) {
        struct claim_id id = g_array_index(ids, struct claim_id, i);
        g_autoptr(Keeper__State) state = spool_read(herd->spool, id);
        report(herd, listener, id, *state);
    }
}

guint herd_running(const struct herd *herd)
{
    return g_hash_table_size(herd->running);
}

void herd_run(struct herd *herd, const Keeper__Run *run)
{
    struct claim_id id = keeper_id_to(run->id);
    g_autofree char *scratch_dir = scratch_of(herd, id);
    int file = spool_create(herd->spool, id);
    if (file < 0) {
        if (errno != EEXIST)
            refuse(herd, id, "write to SPOOL", errno);
        return;
    }
    struct shepherd_brief brief = {run, scratch_dir, herd->daemon->inherited_descriptor_limit, file,
                                   herd->notice_pipe[1]};
    pid_t pid = shepherd_start(&brief);
    int error_number = errno;
    close(file); /* which leaves a descriptor for the pidfd */
    if (pid < 0)
        refuse(herd, id, "make a process", error_number);
    else
        watch(herd, id, pidfd_open(pid, 0), run->unattended_ms);
}

/* A shepherd whose job has not started may be stuck opening a pipe or a dead mount, and deaf. */
static void signal_job(const struct job *job, int order)
{
    g_autoptr(Keeper__State) state = spool_read(job->herd->spool, job->id);
    bool listening = state->has_started_ms || state->result;
    pidfd_send_signal(event_get_fd(job->shepherd), listening ? order : SIGKILL, NULL, 0);
}

void herd_signal(struct herd *herd, struct claim_id id, int order)
{
    const struct job *job = g_hash_table_lookup(herd->running, &id);
    if (job)
        signal_job(job, order);
}

void herd_signal_all(struct herd *herd, int order)
{
    g_autoptr(GList) jobs = g_hash_table_get_values(herd->running);
    for (const GList *link = jobs; link; link = link->next)
        signal_job(link->data, order);
}

int64_t herd_expire(struct herd *herd, int64_t unattended_ms)
{
    int64_t next_ms = NEVER;
    g_autoptr(GList) jobs = g_hash_table_get_values(herd->running);
    for (const GList *link = jobs; link; link = link->next) {
        const struct job *job = link->data;
        if (job->unattended_ms <= unattended_ms)
            signal_job(job, SHEPHERD_KILL);
        else
            next_ms = MIN(next_ms, job->unattended_ms);
    }
    return next_ms;
}

void herd_forget(struct herd *herd, struct claim_id id)
{
    if (!g_hash_table_contains(herd->running, &id))
        spool_remove(herd->spool, id);
}
