#include "queue/event_spool.h"

#include "classad/eval.h"
#include "common/instant.h"

enum {
    EVENTS_AT_ONCE = 1000,
    BYTES_AT_ONCE = 1 << 20,
};

struct classad *event_create(const struct queue *queue, const struct job *job, enum event_type type,
                             int64_t at_ms)
{
    const char *named = queue->records.store ? classad_string_of(job->ad, "UserLog", "") : "";
    if (!*named)
        return NULL;
    g_autofree char *log = g_strdup(named);
    g_autofree char *path =
        g_build_filename(*log == '/' ? "/" : classad_string_of(job->ad, "Iwd", "/"), log, NULL);

    struct classad *event = classad_create(queue->records.context);
    classad_set_integer(event, "EventTypeNumber", type);
    classad_set_integer(event, "EventTime", whole_seconds(at_ms));
    classad_set_integer(event, "Cluster", job->id.cluster);
    classad_set_integer(event, "Proc", job->id.proc);
    classad_set_string(event, "UserLog", path);
    return event;
}

/* No user's name has a newline, so no user can take another's address. */
char *agent_address(const char *owner, const char *host)
{
    return g_strjoin("\n", owner, host, NULL);
}

char *job_agent_address(const struct job *job)
{
    g_autofree char *owner = g_strdup(job_owner(job));
    return agent_address(owner, classad_string_of(job->ad, SUBMIT_HOST, NULL));
}

static void key_of_event(struct key *key, const char *address, int64_t number)
{
    key_of_name(key, address);
    key_append_number(key, (uint64_t)number);
}

void event_spool_add(struct queue *queue, const struct job *job, struct classad *event)
{
    g_autofree char *address = job_agent_address(job);
    int64_t number = ++queue->counters.event;
    classad_set_integer(event, "EventNumber", number);
    struct key key;
    key_of_event(&key, address, number);
    records_put(&queue->records, STORE_EVENTS, &key, event);
    g_hash_table_insert(queue->last_event, g_strdup(address), g_memdup2(&number, sizeof number));
}

bool event_spool_has_news(const struct queue *queue, const char *address, int64_t written_through)
{
    const int64_t *last = g_hash_table_lookup(queue->last_event, address);
    return last && *last > written_through;
}

void event_spool_drop(struct queue *queue, const char *agent, int64_t number)
{
    struct key key;
    key_of_event(&key, agent, number);
    records_delete(&queue->records, STORE_EVENTS, &key);
    if (!event_spool_has_news(queue, agent, number))
        g_hash_table_remove(queue->last_event, agent);
}

struct taking {
    struct queue *queue;
    const char *address;
    int64_t written_through;
    GPtrArray *events;
    size_t bytes;
};

static enum visit take_event(void *arg, struct span stored, struct classad *event,
                             UNUSED struct error *err)
{
    struct taking *taking = arg;
    int64_t number = (int64_t)key_number(stored);
    struct key key;
    key_of_event(&key, taking->address, number);
    if (key.length != stored.length || memcmp(key.bytes, stored.bytes, key.length) != 0)
        return VISIT_STOP;
    if (number <= taking->written_through) {
        records_delete(&taking->queue->records, STORE_EVENTS, &key);
        return VISIT_NEXT;
    }
    g_ptr_array_add(taking->events, classad_retain(event));
    taking->bytes += classad_own_bytes(event);
    bool full = taking->events->len == EVENTS_AT_ONCE || taking->bytes > BYTES_AT_ONCE;
    return full ? VISIT_STOP : VISIT_NEXT;
}

bool event_spool_take(struct queue *queue, const char *address, int64_t written_through,
                      GPtrArray *events, struct error *err)
{
    if (!event_spool_has_news(queue, address, written_through))
        g_hash_table_remove(queue->last_event, address);
    struct key first;
    key_of_event(&first, address, 0);
    struct taking taking = {queue, address, written_through, events, 0};
    struct records_scan scan = {
        .table = STORE_EVENTS, .from = key_span(&first), .visit = take_event, .arg = &taking};
    return records_scan(&queue->records, &scan, err);
}
