#include "tools/provision/core/books.h"

#include <inttypes.h>

#include "common/config/text.h"

enum {
    MOST_DOUBLINGS = 6
};

const char *const worker_phase_names[WORKER_PHASE_COUNT] = {
    [WORKER_ASKED] = "asked", [WORKER_QUEUED] = "queued",   [WORKER_STARTING] = "starting",
    [WORKER_UP] = "up",       [WORKER_LEAVING] = "leaving", [WORKER_GONE] = "gone",
};

const char *const order_names[ORDER_KIND_COUNT] = {
    [ORDER_RESET] = "reset", [ORDER_THROTTLE] = "throttle", [ORDER_BOOST] = "boost"};

static void worker_destroy(void *doomed)
{
    struct worker *worker = doomed;
    g_free(worker->name);
    g_free(worker->resource_name);
    g_free(worker->id);
    g_ptr_array_unref(worker->slots);
    g_free(worker);
}

static void resource_destroy(void *doomed)
{
    struct resource *resource = doomed;
    g_free(resource->complaint);
    g_free(resource->outage);
    g_clear_pointer(&resource->likeness, g_ptr_array_unref);
    g_free(resource);
}

struct books *books_create(const struct provision_settings *settings, const char *id)
{
    struct books *books = g_new(struct books, 1);
    *books = (struct books){
        .id = g_strdup(id),
        .interval_ms = settings->interval_ms,
        .resources = g_ptr_array_new_with_free_func(resource_destroy),
        .workers = g_ptr_array_new_with_free_func(worker_destroy),
        .by_name = g_hash_table_new(g_str_hash, g_str_equal),
    };
    for (guint i = 0; i < settings->resources->len; i++) {
        struct resource *resource = g_new0(struct resource, 1);
        resource->settings = &g_array_index(settings->resources, struct resource_settings, i);
        g_ptr_array_add(books->resources, resource);
    }
    return books;
}

void books_destroy(struct books *books)
{
    if (!books)
        return;
    g_hash_table_unref(books->by_name);
    g_ptr_array_unref(books->workers);
    g_ptr_array_unref(books->resources);
    g_free(books->id);
    g_free(books);
}

struct resource *books_resource(const struct books *books, const char *name)
{
    for (guint i = 0; i < books->resources->len; i++) {
        struct resource *resource = books->resources->pdata[i];
        if (text_same(resource->settings->name, name))
            return resource;
    }
    return NULL;
}

struct worker *books_worker(const struct books *books, const char *name)
{
    return g_hash_table_lookup(books->by_name, name);
}

/* Clouds want the name of a machine in lower case, and without underscores. */
static char *next_name(struct books *books, const char *resource_name)
{
    g_autofree char *stem = g_strdelimit(g_ascii_strdown(resource_name, -1), "_", '-');
    return g_strdup_printf("%s-%s-%" PRId64, stem, books->id, ++books->serial);
}

struct worker *books_add(struct books *books, const char *resource_name, const char *name)
{
    struct worker *worker = g_new(struct worker, 1);
    *worker = (struct worker){
        .name = name ? g_strdup(name) : next_name(books, resource_name),
        .resource_name = g_strdup(resource_name),
        .resource = books_resource(books, resource_name),
        .slots = classad_array_create(),
        .joined_ms = NEVER,
        .unlisted_since_ms = NEVER,
        .missing_since_ms = NEVER,
        .vacant_since_ms = NEVER,
        .spurned_since_ms = NEVER,
    };
    g_ptr_array_add(books->workers, worker);
    g_hash_table_replace(books->by_name, worker->name, worker);
    return worker;
}

void books_remove(struct books *books, struct worker *worker)
{
    g_hash_table_remove(books->by_name, worker->name);
    g_ptr_array_remove(books->workers, worker);
}

int64_t resource_resumes_ms(const struct resource *resource)
{
    if (resource->failures <= 0)
        return 0;
    return resource->failed_ms +
           (resource->settings->backoff_ms << MIN(resource->failures - 1, MOST_DOUBLINGS));
}

void resource_fail(struct resource *resource, const char *complaint, int64_t now_ms)
{
    resource->failures += resource->failures == 0 || resource->failed_ms != now_ms;
    resource->failed_ms = now_ms;
    resource->failed_to_submit = false;
    g_free(resource->complaint);
    resource->complaint = g_strdup(complaint);
}

void resource_forgive(struct resource *resource)
{
    resource->failures = 0;
    resource->failed_to_submit = false;
    g_clear_pointer(&resource->complaint, g_free);
}

int64_t resource_ordered(const struct resource *resource, enum order_kind kind, int64_t otherwise,
                         int64_t now_ms)
{
    const struct order *order = &resource->order;
    return order->kind == kind && now_ms < order->until_ms ? order->workers : otherwise;
}

int64_t books_idle_ms(const struct books *books, const struct resource *resource)
{
    return MAX(resource->settings->idle_ms, 2 * books->interval_ms);
}
