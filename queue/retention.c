#include "queue/retention.h"

#include <inttypes.h>
#include <math.h>

#include "classad/eval.h"
#include "common/instant.h"
#include "queue/event_spool.h"

enum {
    JOBS_AT_ONCE = 5000,
    EVENTS_AT_ONCE = 500,
    S_PER_HOUR = 3600,
};

/* History */

/* Of the limit, so that not every job that leaves costs a second commit. */
static const double KEPT_SHARE = 0.95;

struct trimming {
    struct batch *writes;
    int64_t left;
};

static bool trim_job(void *arg, struct span key, UNUSED struct span value)
{
    struct trimming *trimming = arg;
    batch_delete(trimming->writes, STORE_HISTORY, key);
    return --trimming->left > 0;
}

bool retention_trim_history(struct queue *queue, const struct storage_settings *settings,
                            int64_t entries, int64_t bytes, struct error *err)
{
    double limit_bytes = (double)settings->history_bytes * (double)(settings->history_files + 1);
    if (!settings->trims_history || limit_bytes <= 0 || (double)bytes <= limit_bytes)
        return true;
    double excess = ceil((double)entries * (1 - KEPT_SHARE * limit_bytes / (double)bytes));
    struct trimming trimming = {queue->records.writes, MIN((int64_t)excess, JOBS_AT_ONCE)};
    struct store_scan scan = {.table = STORE_HISTORY, .visit = trim_job, .arg = &trimming};
    return queue->records.store->scan(queue->records.store, &scan, err);
}

/* Events */

/* One agent's events, from the oldest that the sweep has not seen. */
struct glance {
    struct queue *queue;
    struct event_sweep *sweep;
    int64_t expiry_s; /* what is older is dropped */
    int budget;
    char *agent;    /* NULL if the table has no more */
    int64_t kept_s; /* the time of the first that is kept, or NEVER */
};

static enum visit glance_at_event(void *arg, struct span key, struct classad *event,
                                  UNUSED struct error *err)
{
    struct glance *glance = arg;
    g_autofree char *agent = g_strndup(key.bytes, key.length);
    if (!glance->agent)
        glance->agent = g_strdup(agent);
    if (!g_str_equal(agent, glance->agent))
        return VISIT_STOP;
    int64_t at_s = classad_integer_of(event, "EventTime", 0);
    if (at_s >= glance->expiry_s) {
        glance->kept_s = at_s;
        return VISIT_STOP;
    }
    struct event_sweep *sweep = glance->sweep;
    if (glance->budget-- == 0) {
        key_of_name(&sweep->next, agent);
        key_append_number(&sweep->next, key_number(key));
        return VISIT_STOP;
    }
    event_spool_drop(glance->queue, agent, (int64_t)key_number(key));
    sweep->dropped++;
    return VISIT_NEXT;
}

static void warn(const struct glance *glance, const struct notes *notes, int64_t now_s)
{
    g_autofree char *agent = g_strdelimit(g_strdup(glance->agent), "\n", '@');
    if (glance->sweep->dropped > 0)
        note(notes, LOG_LEVEL_WARNING,
             "no agent of %s came within MAX_EVENT_AGE: %" PRId64
             " events will never reach their logs",
             agent, glance->sweep->dropped);
    else if (glance->kept_s <= now_s - S_PER_HOUR)
        note(notes, LOG_LEVEL_WARNING, "events have waited %" PRId64 " h for an agent of %s",
             (now_s - glance->kept_s) / S_PER_HOUR, agent);
}

bool retention_sweep_events(struct queue *queue, const struct storage_settings *settings,
                            struct event_sweep *sweep, const struct notes *notes, int64_t now_ms,
                            struct error *err)
{
    struct glance glance = {
        .queue = queue,
        .sweep = sweep,
        .expiry_s = whole_seconds(now_ms - settings->event_age_ms),
        .budget = EVENTS_AT_ONCE,
        .kept_s = NEVER,
    };
    struct key from = sweep->next;
    struct records_scan scan = {STORE_EVENTS, key_span(&from), false, glance_at_event, &glance};
    bool scanned = records_scan(&queue->records, &scan, err);
    if (!scanned || !glance.agent) {
        *sweep = (struct event_sweep){0};
    } else if (glance.budget >= 0) {
        warn(&glance, notes, whole_seconds(now_ms));
        sweep->dropped = 0;
        key_of_name(&sweep->next, glance.agent);
        key_append_number(&sweep->next, UINT64_MAX);
    }
    g_free(glance.agent);
    return scanned;
}
