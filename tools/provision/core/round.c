#include "tools/provision/core/parts.h"

GPtrArray *round_decide(struct books *books, const struct view *view)
{
    for (guint i = 0; i < books->resources->len; i++) {
        struct resource *resource = books->resources->pdata[i];
        if (resource->order.given_ms > resource->failed_ms)
            resource_forgive(resource);
    }
    GPtrArray *asked = g_ptr_array_new();
    watch_workers(books, view);
    supply_demand(books, view, asked);
    return asked;
}

/* A submission that failed may have got through all the same, so that worker is looked for. */
void round_submitted(struct worker *worker, const char *failure, int64_t now_ms)
{
    struct resource *resource = worker->resource;
    worker->phase = failure ? WORKER_LEAVING : WORKER_QUEUED;
    worker->is_watched = true;
    if (failure) {
        resource_fail(resource, failure, now_ms);
        resource->failed_to_submit = true;
    } else if (resource->failed_to_submit) {
        resource_forgive(resource);
    }
}

void round_skip(struct books *books)
{
    EACH_WORKER(worker, books) {
        worker->is_watched = false;
        worker->missing_since_ms = worker->vacant_since_ms = worker->spurned_since_ms = NEVER;
    }
}
