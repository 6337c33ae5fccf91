#include "queue/queue.h"

#include "classad/eval.h"
#include "common/instant.h"
#include "queue/job_policy.h"
#include "queue/reserved.h"
#include "queue/transformer.h"

static const int64_t QUEUED_LIMIT_S = INT64_C(1) << 54; /* within its bits */

static void job_destroy(struct job *job)
{
    classad_release(job->ad);
    g_free(job);
}

struct job *queue_find(const struct queue *queue, struct job_id id)
{
    return job_index_find(&queue->jobs, id);
}

struct job *queue_first_from(const struct queue *queue, struct job_id id)
{
    return job_index_first_from(&queue->jobs, id);
}

struct job *queue_after(const struct queue *queue, struct job_id id)
{
    return job_index_after(&queue->jobs, id);
}

const char *job_owner(const struct job *job)
{
    return classad_string_of(job->ad, "Owner", "");
}

int64_t queue_count(struct queue *queue, const char *owner, int64_t change)
{
    int64_t *size = g_hash_table_lookup(queue->owner_size, owner);
    if (!size) {
        size = g_new0(int64_t, 1);
        g_hash_table_insert(queue->owner_size, g_strdup(owner), size);
    }
    queue->size += change;
    if ((*size += change) > 0)
        return *size;
    g_hash_table_remove(queue->owner_size, owner);
    return 0;
}

static bool is_due_sooner(const void *left, const void *right)
{
    const struct job *a = left, *b = right;
    return a->look_ms != b->look_ms ? a->look_ms < b->look_ms : job_id_compare(a->id, b->id) < 0;
}

static const struct heap_order agenda_order = {is_due_sooner, offsetof(struct job, agenda_place)};

void queue_plan_look(struct queue *queue, struct job *job, int64_t at_ms)
{
    if (job->look_ms == at_ms)
        return;
    if (job->look_ms != NEVER)
        heap_remove(&queue->agenda, job);
    job->look_ms = at_ms;
    if (at_ms != NEVER)
        heap_add(&queue->agenda, job);
}

void queue_exempt(struct queue *queue, struct job *job)
{
    job->has_policy = false;
    queue_plan_look(queue, job, NEVER);
}

static void note_change(struct queue *queue, struct job *job)
{
    if (job->has_policy && queue->site->periodic_interval_ms > 0)
        queue_plan_look(queue, job, LOOK_AT_ONCE);
}

static int32_t priority_of(const struct classad *job)
{
    int64_t priority = classad_integer_of(job, "JobPrio", 0);
    return (int32_t)CLAMP(priority, INT32_MIN, INT32_MAX);
}

struct job *queue_insert(struct queue *queue, struct job_id id, struct classad *ad)
{
    int64_t queued_s = classad_integer_of(ad, "QDate", 0);
    struct job *job = g_new(struct job, 1);
    *job = (struct job){
        .id = id,
        .status = (enum job_status)classad_integer_of(ad, "JobStatus", JOB_IDLE),
        .priority = priority_of(ad),
        .attempt = (int32_t)classad_integer_of(ad, "NumJobMatches", 0),
        .queued_s = CLAMP(queued_s, -QUEUED_LIMIT_S, QUEUED_LIMIT_S),
        .ad = classad_retain(ad),
        .has_policy = job_policy_applies(queue->site, ad),
        .look_ms = NEVER,
    };
    job_index_add(&queue->jobs, id, job);
    if (queue->records.store)
        queue_count(queue, job_owner(job), 1);
    note_change(queue, job);
    return job;
}

void queue_save(struct queue *queue, struct job *job)
{
    note_change(queue, job);
    if (!queue->records.store)
        return;
    classad_trim(job->ad);
    struct key key;
    key_of_job(&key, job->id);
    records_put(&queue->records, STORE_JOBS, &key, job->ad);
}

void queue_replace_ad(struct queue *queue, struct job *job, struct classad *ad)
{
    classad_release(job->ad);
    job->ad = classad_retain(ad);
    job->priority = priority_of(ad);
    job->has_policy = job_policy_applies(queue->site, ad);
    queue_plan_look(queue, job, NEVER);
    queue_save(queue, job);
}

static void record_departure(struct queue *queue, const struct job *job)
{
    struct key key;
    key_of_number(&key, (uint64_t)++queue->counters.history);
    records_put_whole(&queue->records, STORE_HISTORY, &key, job->ad);
    queue_count(queue, job_owner(job), -1);
    key_of_job(&key, job->id);
    records_delete(&queue->records, STORE_JOBS, &key);
    const struct job *sibling = queue_first_from(queue, (struct job_id){job->id.cluster, 0});
    if (sibling && sibling->id.cluster == job->id.cluster)
        return;
    key_of_number(&key, (uint64_t)job->id.cluster);
    records_delete(&queue->records, STORE_CLUSTERS, &key);
}

void queue_retire(struct queue *queue, struct job *job)
{
    queue_plan_look(queue, job, NEVER);
    job_index_remove(&queue->jobs, job->id);
    if (queue->records.store)
        record_departure(queue, job);
    job_destroy(job);
}

void queue_save_counters(struct queue *queue)
{
    const struct queue_counters *counters = &queue->counters;
    if (!queue->records.store || memcmp(counters, &queue->saved_counters, sizeof *counters) == 0)
        return;
    OWNED(classad) *ad = classad_create(queue->records.context);
    classad_set_integer(ad, "Cluster", counters->cluster);
    classad_set_integer(ad, "History", counters->history);
    classad_set_integer(ad, "Event", counters->event);
    struct key key;
    key_of_name(&key, "queue");
    records_put(&queue->records, STORE_COUNTERS, &key, ad);
    queue->saved_counters = *counters;
}

struct loading {
    struct queue *queue;
    GHashTable *cluster_ads;
};

static enum visit load_counters(void *arg, UNUSED struct span key, struct classad *ad,
                                UNUSED struct error *err)
{
    struct queue *queue = ((struct loading *)arg)->queue;
    queue->counters = (struct queue_counters){
        .cluster = classad_integer_of(ad, "Cluster", 0),
        .history = classad_integer_of(ad, "History", 0),
        .event = MAX(classad_integer_of(ad, "Event", 0), queue->counters.event),
    };
    return VISIT_STOP;
}

static enum visit load_cluster(void *arg, struct span key, struct classad *ad,
                               UNUSED struct error *err)
{
    struct loading *loading = arg;
    g_hash_table_insert(loading->cluster_ads, GINT_TO_POINTER(key_number(key)), classad_retain(ad));
    return VISIT_NEXT;
}

static enum visit load_job(void *arg, struct span key, struct classad *ad, struct error *err)
{
    struct loading *loading = arg;
    struct job_id id = key_job(key);
    struct classad *shared = g_hash_table_lookup(loading->cluster_ads, GINT_TO_POINTER(id.cluster));
    if (!shared) {
        error_set(err, "the store is damaged: job %d.%d has no cluster", id.cluster, id.proc);
        return VISIT_FAILED;
    }
    classad_set_base(ad, shared);
    classad_trim(ad);
    OWNED(classad) *small = classad_copy(ad);
    queue_insert(loading->queue, id, small);
    return VISIT_NEXT;
}

static bool load(struct queue *queue, struct error *err)
{
    g_autoptr(GHashTable) cluster_ads =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)classad_release);
    struct loading loading = {queue, cluster_ads};
    const struct records_scan scans[] = {
        {.table = STORE_COUNTERS, .visit = load_counters, .arg = &loading},
        {.table = STORE_CLUSTERS, .visit = load_cluster, .arg = &loading},
        {.table = STORE_JOBS, .visit = load_job, .arg = &loading},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(scans); i++)
        if (!records_scan(&queue->records, &scans[i], err))
            return false;
    queue->saved_counters = queue->counters;
    return true;
}

struct queue *queue_create(struct records records, const struct resource_kinds *kinds,
                           const struct settings *settings, int64_t now_ms, struct error *err)
{
    OWNED(queue) *queue = g_new(struct queue, 1);
    *queue = (struct queue){
        .records = records,
        .kinds = kinds,
        .host = &settings->host,
        .site = &settings->negotiator.jobs,
        .reserved = reserved_create(records.context),
        .owner_size = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .agenda.order = &agenda_order,
        .dropped = g_array_new(false, false, sizeof(struct job_id)),
        .last_event = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        /* An agent may remember numbers from a store that was since deleted, or put back from a
         * backup: start above them. */
        .counters.event = now_ms * 1000,
    };
    job_index_init(&queue->jobs);
    bool ready =
        transforms_respect(queue->site->transforms, queue->reserved, err) && load(queue, err);
    return ready ? g_steal_pointer(&queue) : NULL;
}

void queue_destroy(struct queue *queue)
{
    if (!queue)
        return;
    classad_release(queue->reserved);
    job_index_finish(&queue->jobs, job_destroy);
    g_hash_table_unref(queue->last_event);
    g_hash_table_unref(queue->owner_size);
    g_free(queue->agenda.items);
    g_array_unref(queue->dropped);
    g_free(queue);
}
