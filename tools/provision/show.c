#include "tools/provision/show.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/words.h"
#include "tools/provision/records.h"
#include "tools/table.h"

static int64_t count_workers(const struct books *books, const struct resource *resource,
                             enum worker_phase least, enum worker_phase most)
{
    int64_t count = 0;
    EACH_WORKER(worker, books)
        count += worker->resource == resource && worker->phase >= least && worker->phase <= most;
    return count;
}

static bool has_order(const struct resource *resource, int64_t now_ms)
{
    return resource->order.kind != ORDER_RESET && now_ms < resource->order.until_ms;
}

static struct words span_words(int64_t span_ms)
{
    return duration_words((double)MAX(span_ms, 0) / MS_PER_S);
}

/* JSON */

static json_t *order_as_json(const struct order *order)
{
    return json_pack("{ss sI so}", "order", order_names[order->kind], "workers",
                     (json_int_t)order->workers, "until_ms",
                     order->until_ms == NEVER ? json_null() : json_integer(order->until_ms));
}

static json_t *resource_as_json(const struct books *books, const struct resource *resource,
                                int64_t now_ms)
{
    json_t *row = json_pack(
        "{ss sI sI so so}", "name", resource->settings->name, "queued",
        (json_int_t)count_workers(books, resource, WORKER_ASKED, WORKER_STARTING), "up",
        (json_int_t)count_workers(books, resource, WORKER_UP, WORKER_UP), "order",
        has_order(resource, now_ms) ? order_as_json(&resource->order) : json_null(), "resumes_ms",
        resource->failures ? json_integer(resource_resumes_ms(resource)) : json_null());
    json_object_update_new(row, records_of_resource(resource));
    return row;
}

static void print_as_json(const struct books *books, bool is_at_work, int64_t now_ms)
{
    json_t *resources = json_array(), *workers = json_array();
    for (guint i = 0; i < books->resources->len; i++)
        json_array_append_new(resources,
                              resource_as_json(books, books->resources->pdata[i], now_ms));
    EACH_WORKER(worker, books)
        json_array_append_new(workers, records_of_worker(worker));
    g_autoptr(json_t) root =
        json_pack("{sb so so}", "running", is_at_work, "resources", resources, "workers", workers);
    json_dumpf(root, stdout, JSON_INDENT(2));
    putchar('\n');
}

/* Tables */

static void add_order(struct table *table, const struct resource *resource, int64_t now_ms)
{
    const struct order *order = &resource->order;
    bool ends = order->until_ms != NEVER;
    if (has_order(resource, now_ms))
        table_add(table, "%s %" PRId64 "%s%s", order_names[order->kind], order->workers,
                  ends ? " for " : "", ends ? span_words(order->until_ms - now_ms).text : "");
    else
        table_add(table, "-");
}

static void add_trouble(struct table *table, const struct resource *resource, int64_t now_ms)
{
    const char *complaint = resource->complaint ? resource->complaint : "-";
    if (resource->outage)
        table_add(table, "%s", resource->outage);
    else if (resource->failures)
        table_add(table, "%s, next try in %s: %s", count_words(resource->failures, "failure").text,
                  span_words(resource_resumes_ms(resource) - now_ms).text, complaint);
    else
        table_add(table, "%s", complaint);
}

static void print_resources(const struct books *books, int64_t now_ms)
{
    OWNED(table) *table = table_create("RESOURCE >QUEUED >UP >JOBS >UNSERVED ORDER TROUBLE", "  ");
    for (guint i = 0; i < books->resources->len; i++) {
        const struct resource *resource = books->resources->pdata[i];
        table_add(table, "%s", resource->settings->name);
        table_add(table, "%" PRId64, count_workers(books, resource, WORKER_ASKED, WORKER_STARTING));
        table_add(table, "%" PRId64, count_workers(books, resource, WORKER_UP, WORKER_UP));
        table_add(table, "%" PRId64, resource->suitable_jobs);
        table_add(table, "%" PRId64, resource->unserved_jobs);
        add_order(table, resource, now_ms);
        add_trouble(table, resource, now_ms);
    }
    table_flush(table);
}

static void print_workers(const struct books *books, int64_t now_ms)
{
    OWNED(table) *table = table_create("WORKER ID STATE >NODES >UP >BUSY >AGE >LIFETIME", "  ");
    EACH_WORKER(worker, books) {
        table_add(table, "%s", worker->name);
        table_add(table, "%s", worker->id ? worker->id : "-");
        table_add(table, "%s", worker_phase_names[worker->phase]);
        table_add(table, "%" PRId64, worker->nodes);
        table_add(table, "%" PRId64, worker->nodes_up);
        table_add(table, "%" PRId64, worker->nodes_busy);
        table_add(table, "%s", span_words(now_ms - worker->asked_ms).text);
        table_add(table, "%s", span_words(worker->lifetime_ms).text);
    }
    table_flush(table);
}

void show_books(const struct books *books, bool is_at_work, bool as_json, int64_t now_ms)
{
    if (as_json) {
        print_as_json(books, is_at_work, now_ms);
        return;
    }
    print_resources(books, now_ms);
    if (books->workers->len > 0) {
        putchar('\n');
        print_workers(books, now_ms);
    }
    if (!is_at_work)
        puts("\nNo provisioner is running; this is what the last one knew.");
}
