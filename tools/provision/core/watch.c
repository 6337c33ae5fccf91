/* watch.c: follows each worker by two witnesses, its provider and the pool. The pool's word counts
 * for more: a worker with slots there is up, whatever a scheduler has forgotten. */
#include "common/slot_ad.h"
#include "tools/provision/core/parts.h"
#include "tools/worker/attributes.h"

enum {
    /* A cloud lists a new machine late, and a scheduler that restarts may list nothing. */
    UNLISTED_ROUNDS = 2
};

char *watch_worker_of(const struct classad *slot)
{
    const char *name = classad_string_of(slot, WORKER_ATTRIBUTE, "");
    return g_strndup(name, strcspn(name, "."));
}

bool watch_begins_node(const GPtrArray *slots, guint index)
{
    return index == 0 || classad_get(slots->pdata[index], "Machine") !=
                             classad_get(slots->pdata[index - 1], "Machine");
}

static void hand_out_slots(struct books *books, const struct view *view)
{
    EACH_WORKER(worker, books)
        g_ptr_array_set_size(worker->slots, 0);
    for (guint i = 0; i < view->slots->len; i++) {
        g_autofree char *name = watch_worker_of(view->slots->pdata[i]);
        struct worker *worker = books_worker(books, name);
        if (worker)
            g_ptr_array_add(worker->slots, classad_retain(view->slots->pdata[i]));
    }
}

static bool is_busy(const struct classad *slot)
{
    return slot_ad_is_partitionable(slot)
               ? classad_integer_of(slot, "NumDynamicSlots", 0) > 0
               : g_str_equal(classad_string_of(slot, "State", ""), "Claimed");
}

static void count_nodes(struct worker *worker)
{
    int64_t last_busy = 0;
    worker->nodes_up = worker->nodes_busy = 0;
    for (guint i = 0; i < worker->slots->len; i++) {
        worker->nodes_up += watch_begins_node(worker->slots, i);
        if (last_busy < worker->nodes_up && is_busy(worker->slots->pdata[i])) {
            last_busy = worker->nodes_up;
            worker->nodes_busy++;
        }
    }
    worker->most_nodes_up = MAX(worker->most_nodes_up, worker->nodes_up);
}

/* Starts or stops a stopwatch, and returns what it shows; -1 if it is stopped. */
static int64_t time_while(bool condition, int64_t *since_ms, int64_t now_ms)
{
    *since_ms = condition ? MIN(*since_ms, now_ms) : NEVER;
    return condition ? now_ms - *since_ms : -1;
}

void watch_dismiss(struct worker *worker, const char *why, const struct view *view)
{
    note(view->notes, LOG_LEVEL_INFO, "cancelling %s: %s", worker->name, why);
    worker->phase = WORKER_LEAVING;
}

static void blame(struct worker *worker, const char *fault, const struct view *view)
{
    g_autofree char *complaint = g_strdup_printf("%s %s", worker->name, fault);
    note(view->notes, LOG_LEVEL_WARNING, "%s", complaint);
    worker->has_failed = true;
    resource_fail(worker->resource, complaint, view->now_ms);
}

/* However one ends that has served, even by preemption, the resource works. */
static void see_off(struct worker *worker, const struct view *view)
{
    enum worker_phase last = worker->phase;
    worker->phase = WORKER_GONE;
    if (worker->resource && last == WORKER_UP && worker->is_spurned)
        blame(worker, "stood idle while jobs waited that should have fitted; see 'croft why'",
              view);
    else if (worker->resource && last < WORKER_UP && worker->is_watched)
        blame(worker, "ended without joining the pool", view);
    else
        note(view->notes, LOG_LEVEL_INFO, "%s has gone", worker->name);
    if (worker->resource && last == WORKER_UP && !worker->has_failed)
        resource_forgive(worker->resource);
}

static void follow_present(struct worker *worker, const struct view *view)
{
    worker->missing_since_ms = worker->unlisted_since_ms = NEVER;
    time_while(worker->nodes_busy == 0, &worker->vacant_since_ms, view->now_ms);
    if (worker->phase < WORKER_UP) {
        note(view->notes, LOG_LEVEL_INFO, "%s has joined the pool", worker->name);
        worker->phase = WORKER_UP;
        worker->joined_ms = view->now_ms;
    }
    /* One from before the failure says nothing about the resource as it is now. */
    if (worker->resource && worker->nodes_busy > 0 &&
        worker->asked_ms >= worker->resource->failed_ms)
        resource_forgive(worker->resource);
}

static void follow_queued(struct worker *worker, const struct view *view)
{
    worker->phase = WORKER_QUEUED;
    if (view->now_ms - worker->asked_ms > worker->resource->settings->queue_limit_ms)
        watch_dismiss(worker, "it has been queued for too long", view);
}

static void follow_missing(struct worker *worker, int64_t missing_ms, const struct view *view)
{
    worker->phase = MAX(worker->phase, WORKER_STARTING);
    if (missing_ms <= worker->resource->settings->join_limit_ms)
        return;
    if (worker->phase == WORKER_STARTING)
        blame(worker, "ran, but did not join the pool in time", view);
    watch_dismiss(worker, "it has no slot in the pool", view);
}

static void follow_absent(const struct books *books, struct worker *worker, const struct view *view)
{
    enum worker_report report = worker->report;
    int64_t unlisted_ms =
        time_while(report == REPORT_NONE, &worker->unlisted_since_ms, view->now_ms);
    int64_t missing_ms =
        time_while(report == REPORT_RUNNING, &worker->missing_since_ms, view->now_ms);
    worker->vacant_since_ms = NEVER;
    if (report == REPORT_ENDED || unlisted_ms >= UNLISTED_ROUNDS * books->interval_ms) {
        see_off(worker, view);
        return;
    }
    if (report == REPORT_NONE || worker->phase == WORKER_LEAVING)
        return;
    worker->is_watched = true;
    if (report == REPORT_QUEUED)
        follow_queued(worker, view);
    else
        follow_missing(worker, missing_ms, view);
}

void watch_workers(struct books *books, const struct view *view)
{
    hand_out_slots(books, view);
    EACH_WORKER(worker, books) {
        count_nodes(worker);
        if (worker->phase == WORKER_GONE)
            continue;
        if (worker->nodes_up > 0)
            follow_present(worker, view);
        else if (!worker->resource || worker->resource->has_reported)
            follow_absent(books, worker, view);
    }
}
