#include "queue/submission.h"

#include <inttypes.h>

#include "classad/eval.h"
#include "queue/job_events.h"
#include "queue/reserved.h"
#include "queue/screening.h"

struct submission {
    struct queue *queue;
    char *owner;
    const struct classad *sample_slot;
    struct screening *screening;
    struct records aside;
    GPtrArray *ads;
    submission_check *check; /* NULL for an administrator */
    const void *check_arg;

    int32_t cluster; /* the latest; 0 before the first */
    int32_t next_proc;
    struct classad *as_sent; /* the cluster's ad, but for what is reserved */
    struct classad *shared;  /* the same, or what the site has made of its first job */
    size_t shared_bytes;
};

struct submission *submission_create(struct queue *queue, const char *owner,
                                     const struct classad *sample_slot)
{
    struct submission *submission = g_new(struct submission, 1);
    *submission = (struct submission){
        .queue = queue,
        .owner = g_strdup(owner),
        .sample_slot = sample_slot,
        .screening = screening_create(queue->site, queue->reserved),
        .aside = {queue->records.context, queue->records.store, batch_create()},
        .ads = classad_array_create(),
    };
    return submission;
}

void submission_destroy(struct submission *submission)
{
    if (!submission)
        return;
    queue_count(submission->queue, submission->owner, -(int64_t)submission->ads->len);
    screening_destroy(submission->screening);
    classad_release(submission->as_sent);
    g_free(submission->owner);
    batch_destroy(submission->aside.writes);
    g_ptr_array_unref(submission->ads);
    classad_release(submission->shared);
    g_free(submission);
}

void submission_restrict(struct submission *submission, submission_check *check, const void *arg)
{
    submission->check = check;
    submission->check_arg = arg;
}

/* Only now is it known how many jobs the cluster has. */
static void close_cluster(struct submission *submission)
{
    if (!submission->shared)
        return;
    classad_set_integer(submission->shared, "TotalSubmitProcs", submission->next_proc);
    struct key key;
    key_of_number(&key, (uint64_t)submission->cluster);
    records_put(&submission->aside, STORE_CLUSTERS, &key, submission->shared);
    g_clear_pointer(&submission->shared, classad_release);
    g_clear_pointer(&submission->as_sent, classad_release);
}

bool submission_new_cluster(struct submission *submission, int32_t *cluster, struct error *err)
{
    struct queue_counters *counters = &submission->queue->counters;
    if (counters->cluster == INT32_MAX)
        return error_set(err, "this queue has used up its cluster numbers");
    close_cluster(submission);
    *cluster = submission->cluster = (int32_t)++counters->cluster;
    submission->next_proc = 0;
    return true;
}

/* Takes over the reference. */
static void share(struct submission *submission, struct classad *shared)
{
    classad_release(submission->shared);
    submission->shared = shared;
    submission->shared_bytes = classad_own_bytes(shared);
}

static bool begin_cluster(struct submission *submission, struct classad *shared, int64_t now_ms,
                          struct error *err)
{
    reserved_reset(submission->queue->reserved, shared);
    g_autofree char *user =
        g_strconcat(submission->owner, "@", submission->queue->host->uid_domain, NULL);
    classad_set_integer(shared, "ClusterId", submission->cluster);
    classad_set_string(shared, "Owner", submission->owner);
    classad_set_string(shared, "User", user);
    classad_set_integer(shared, "QDate", whole_seconds(now_ms));
    classad_set_integer(shared, "EnteredCurrentStatus", whole_seconds(now_ms));
    classad_set_integer(shared, "NumJobStarts", 0);

    submission->as_sent = classad_flatten(shared);
    share(submission, classad_retain(submission->as_sent));
    return screening_vet(submission->as_sent, submission->sample_slot, now_ms, err) ||
           error_wrap(err, NOWHERE, "cluster %d", submission->cluster);
}

/* The sender's own layer, on the cluster's ad as the queue has it. */
static struct classad *job_ad_from(const struct submission *submission, const struct classad *sent)
{
    struct classad *ad = classad_create_on(submission->as_sent);
    for (struct classad_cursor at = {.ad = sent, .own = true}; classad_next(&at);)
        if (!classad_find(submission->queue->reserved, at.attribute.name))
            classad_put(ad, at.attribute);
    classad_set_integer(ad, "ProcId", submission->next_proc);
    if (!classad_get(ad, "JobStatus"))
        classad_set_integer(ad, "JobStatus", JOB_IDLE);
    return ad;
}

static bool check_job(const struct submission *submission, const struct classad *ad, int64_t now_ms,
                      struct error *err)
{
    if (submission->shared_bytes + classad_own_bytes(ad) > JOB_LIMIT_BYTES)
        return error_set(err, "its ad is larger than %d bytes", JOB_LIMIT_BYTES);
    const struct classad_value *status = classad_expr_literal(classad_get(ad, "JobStatus"));
    if (!status || status->type != CLASSAD_INTEGER ||
        (status->integer != JOB_IDLE && status->integer != JOB_HELD))
        return error_set(err, "JobStatus must be %d (idle) or %d (held)", JOB_IDLE, JOB_HELD);
    return screening_judge_shapes(submission->screening, ad, submission->queue->kinds, now_ms, err);
}

/* It would be overwritten, but the submitter should know that the job would not be as meant. */
static bool check_owner(const struct submission *submission, const struct classad *sent,
                        struct error *err)
{
    const char *owner = classad_string_of(sent, "Owner", submission->owner);
    return !submission->check || g_str_equal(owner, submission->owner) ||
           error_set(err, "you are %s to this pool, and cannot submit as %.200s", submission->owner,
                     owner);
}

/* What the site does to one job it mostly does to all, so the first becomes the cluster's ad. */
static bool alter(struct submission *submission, struct classad **ad, int64_t now_ms,
                  struct error *err)
{
    if (!screening_alters(submission->screening))
        return true;
    OWNED(classad) *altered = screening_alter(submission->screening, *ad, now_ms, err);
    if (!altered)
        return false;
    if (submission->next_proc == 0) {
        share(submission, classad_flatten(altered));
        classad_remove(submission->shared, "ProcId");
    }
    classad_release(*ad);
    *ad = classad_rebase(altered, submission->shared);
    return true;
}

static bool add_job(struct submission *submission, const struct classad *sent, int64_t now_ms,
                    struct error *err)
{
    struct job_id id = {submission->cluster, submission->next_proc};
    OWNED(classad) *ad = job_ad_from(submission, sent);
    if (!check_owner(submission, sent, err) ||
        !screening_vet(ad, submission->sample_slot, now_ms, err) ||
        (submission->check && !submission->check(submission->check_arg, ad, err)) ||
        !alter(submission, &ad, now_ms, err) || !check_job(submission, ad, now_ms, err))
        return error_wrap(err, NOWHERE, "job %d.%d", id.cluster, id.proc);
    queue_count(submission->queue, submission->owner, 1);
    struct key key;
    key_of_job(&key, id);
    records_put(&submission->aside, STORE_JOBS, &key, ad);
    classad_trim(ad);
    g_ptr_array_add(submission->ads, classad_copy(ad));
    submission->next_proc++;
    return true;
}

static bool has_room(const struct submission *submission, int64_t more, struct error *err)
{
    struct queue *queue = submission->queue;
    const struct job_settings *site = queue->site;
    if (submission->ads->len + more > site->max_per_submission)
        return error_set(err, "more than %" PRId64 " jobs at once (MAX_JOBS_PER_SUBMISSION)",
                         site->max_per_submission);
    if (queue_count(queue, submission->owner, 0) + more > site->max_per_owner)
        return error_set(
            err, "%s would have more than %" PRId64 " jobs in the queue (MAX_JOBS_PER_OWNER)",
            submission->owner, site->max_per_owner);
    if (queue->size + more > site->max_submitted)
        return error_set(err,
                         "the queue would hold more than %" PRId64 " jobs (MAX_JOBS_SUBMITTED)",
                         site->max_submitted);
    return true;
}

bool submission_add(struct submission *submission, int32_t cluster, struct classad *shared,
                    const GPtrArray *ads, int64_t now_ms, struct error *err)
{
    if (cluster != submission->cluster || cluster == 0)
        return error_set(err, "cluster %d is not the one being submitted", cluster);
    if (!shared == !submission->shared || ads->len == 0)
        return error_set(err, "a cluster's shared ad must come once, with its first jobs");
    if (!has_room(submission, ads->len, err))
        return false;
    const struct classad_effort *effort = classad_context_effort(submission->aside.context);
    int64_t max_steps = submission->queue->site->max_steps;
    if (shared &&
        (!check_owner(submission, shared, err) || !begin_cluster(submission, shared, now_ms, err)))
        return false;
    uint64_t last_step = effort->steps + (uint64_t)max_steps;
    for (size_t i = 0; i < ads->len; i++) {
        if (!add_job(submission, ads->pdata[i], now_ms, err))
            return false;
        if (effort->steps > last_step)
            return error_set(err,
                             "the expressions of %zu jobs take more than %" PRId64
                             " steps to evaluate (MAX_EVALUATION_STEPS)",
                             i + 1, max_steps);
    }
    return true;
}

char *submission_warnings(const struct submission *submission)
{
    const char *warnings = screening_warnings(submission->screening);
    return *warnings ? g_strdup(warnings) : NULL;
}

int64_t submission_bytes(const struct submission *submission)
{
    const size_t event_bytes = 200;
    size_t unwritten_bytes = submission->shared ? submission->shared_bytes : 0;
    return (int64_t)(batch_size_bytes(submission->aside.writes) + unwritten_bytes +
                     submission->ads->len * event_bytes);
}

GPtrArray *submission_commit(struct submission *submission, int64_t now_ms)
{
    struct queue *queue = submission->queue;
    close_cluster(submission);
    batch_take(queue->records.writes, submission->aside.writes);
    GPtrArray *jobs = g_ptr_array_sized_new(submission->ads->len);
    for (size_t i = 0; i < submission->ads->len; i++) {
        struct classad *ad = submission->ads->pdata[i];
        struct job *job = queue_insert(queue, job_id_of(ad), ad);
        job_log_submit(queue, job, now_ms);
        g_ptr_array_add(jobs, job);
    }
    return jobs;
}
