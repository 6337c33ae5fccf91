#include "tools/provision/records.h"

#include <unistd.h>

#include "common/security/token.h"

enum {
    FORMAT = 1
};

char *records_directory(const struct settings *settings)
{
    if (settings->provision.directory)
        return g_strdup(settings->provision.directory);
    g_autofree char *pool = g_path_get_dirname(settings->host.spool_dir);
    return g_build_filename(settings->host.is_personal ? pool : settings->host.agent_dir,
                            "provision", NULL);
}

/* Files */

/* NULL on failure. */
static json_t *read_file(const char *path, struct error *err)
{
    json_error_t fault;
    g_autoptr(json_t) root = json_load_file(path, 0, &fault);
    json_int_t format = json_integer_value(json_object_get(root, "format"));
    if (!root)
        error_at(err, (struct origin){path, MAX(fault.line, 0)}, "%s", fault.text);
    else if (format != FORMAT)
        error_at(err, (struct origin){path, 0}, "its format is %lld, but this croft reads %d",
                 format, FORMAT);
    else
        return g_steal_pointer(&root);
    return NULL;
}

static bool write_file(const char *path, const json_t *root, struct error *err)
{
    g_autofree char *text = json_dumps(root, JSON_INDENT(1));
    g_autofree char *present = NULL;
    if (g_file_get_contents(path, &present, NULL, NULL) && g_str_equal(present, text))
        return true;
    g_autofree char *directory = g_path_get_dirname(path);
    if (g_mkdir_with_parents(directory, 0700) != 0)
        return error_errno(err, "cannot create %s", directory);
    g_autoptr(GError) fault = NULL;
    return g_file_set_contents_full(path, text, -1,
                                    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                    0600, &fault) ||
           error_set(err, "%s", fault->message);
}

static bool is_absent(const char *path)
{
    return access(path, F_OK) != 0 && errno == ENOENT;
}

/* -1 if it is not among them. */
static int index_among(const char *name, const char *const *names, int count)
{
    while (count-- > 0 && !g_str_equal(names[count], name))
        continue;
    return count;
}

/* Within a range where sums cannot overflow. */
static int64_t integer_in(const json_t *object, const char *key)
{
    json_int_t number = json_integer_value(json_object_get(object, key));
    return CLAMP(number, 0, NEVER / 4);
}

static const char *text_in(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static json_t *text_or_null(const char *text)
{
    return text ? json_text(text) : json_null();
}

/* The books */

json_t *records_of_worker(const struct worker *worker)
{
    return json_pack("{ss ss so ss sI sI sI sI sI sb sb}", "name", worker->name, "resource",
                     worker->resource_name, "id", text_or_null(worker->id), "state",
                     worker_phase_names[worker->phase], "nodes", (json_int_t)worker->nodes,
                     "nodes_up", (json_int_t)worker->nodes_up, "nodes_busy",
                     (json_int_t)worker->nodes_busy, "lifetime_ms", (json_int_t)worker->lifetime_ms,
                     "asked_ms", (json_int_t)worker->asked_ms, "boosted", worker->is_kept, "failed",
                     worker->has_failed);
}

/* Its name is going to be that of a directory. */
static bool load_worker(struct books *books, const json_t *record)
{
    const char *name = text_in(record, "name"), *resource = text_in(record, "resource");
    const char *state = text_in(record, "state");
    int phase = state ? index_among(state, worker_phase_names, WORKER_PHASE_COUNT) : -1;
    struct error ignored;
    if (!name || !resource || phase < 0 || !token_check_name(name, &ignored) || strchr(name, '.') ||
        books_worker(books, name))
        return false;
    struct worker *worker = books_add(books, resource, name);
    worker->id = g_strdup(text_in(record, "id"));
    worker->phase = phase;
    worker->nodes = integer_in(record, "nodes");
    worker->nodes_up = integer_in(record, "nodes_up");
    worker->nodes_busy = integer_in(record, "nodes_busy");
    worker->lifetime_ms = integer_in(record, "lifetime_ms");
    worker->asked_ms = integer_in(record, "asked_ms");
    worker->is_kept = json_is_true(json_object_get(record, "boosted"));
    worker->has_failed = json_is_true(json_object_get(record, "failed"));
    return true;
}

json_t *records_of_resource(const struct resource *resource)
{
    return json_pack("{sI sI sb so so sI sI}", "failures", (json_int_t)resource->failures,
                     "failed_ms", (json_int_t)resource->failed_ms, "failed_to_submit",
                     resource->failed_to_submit, "complaint", text_or_null(resource->complaint),
                     "outage", text_or_null(resource->outage), "suitable_jobs",
                     (json_int_t)resource->suitable_jobs, "unserved_jobs",
                     (json_int_t)resource->unserved_jobs);
}

static void load_resource(struct resource *resource, const json_t *record)
{
    resource->failures = integer_in(record, "failures");
    resource->failed_ms = integer_in(record, "failed_ms");
    resource->failed_to_submit = json_is_true(json_object_get(record, "failed_to_submit"));
    resource->complaint = g_strdup(text_in(record, "complaint"));
    resource->outage = g_strdup(text_in(record, "outage"));
    resource->suitable_jobs = integer_in(record, "suitable_jobs");
    resource->unserved_jobs = integer_in(record, "unserved_jobs");
}

/* NULL if they are damaged. */
static struct books *books_of(const json_t *root, const struct provision_settings *settings)
{
    const json_t *workers = json_object_get(root, "workers");
    const char *id = text_in(root, "id");
    if (!id || !token_is_hex(id, strlen(id)) || !json_is_array(workers))
        return NULL;
    OWNED(books) *books = books_create(settings, id);
    books->serial = integer_in(root, "serial");
    for (guint i = 0; i < books->resources->len; i++) {
        struct resource *resource = books->resources->pdata[i];
        load_resource(resource, json_object_get(json_object_get(root, "resources"),
                                                resource->settings->name));
    }
    for (size_t i = 0; i < json_array_size(workers); i++)
        if (!load_worker(books, json_array_get(workers, i)))
            return NULL;
    return g_steal_pointer(&books);
}

struct books *records_load(const char *directory, const struct provision_settings *settings,
                           struct error *err)
{
    g_autofree char *path = g_build_filename(directory, "state.json", NULL);
    if (is_absent(path)) {
        g_autofree char *id = g_strdup_printf("%08x", g_random_int());
        return books_create(settings, id);
    }
    g_autoptr(json_t) root = read_file(path, err);
    struct books *books = root ? books_of(root, settings) : NULL;
    if (root && !books)
        error_at(err, (struct origin){path, 0}, "this is not as a provisioner wrote it");
    return books;
}

bool records_save(const char *directory, const struct books *books, struct error *err)
{
    json_t *resources = json_object(), *workers = json_array();
    for (guint i = 0; i < books->resources->len; i++) {
        const struct resource *resource = books->resources->pdata[i];
        json_object_set_new(resources, resource->settings->name, records_of_resource(resource));
    }
    EACH_WORKER(worker, books)
        json_array_append_new(workers, records_of_worker(worker));
    g_autoptr(json_t) root =
        json_pack("{si ss sI so so}", "format", FORMAT, "id", books->id, "serial",
                  (json_int_t)books->serial, "resources", resources, "workers", workers);
    g_autofree char *path = g_build_filename(directory, "state.json", NULL);
    return write_file(path, root, err);
}

/* Orders */

static char *order_path(const char *directory, const struct resource *resource)
{
    g_autofree char *name = g_ascii_strdown(resource->settings->name, -1);
    return g_strdup_printf("%s/orders/%s.json", directory, name);
}

bool records_load_order(const char *directory, struct resource *resource, struct error *err)
{
    g_autofree char *path = order_path(directory, resource);
    if (is_absent(path)) {
        resource->order = (struct order){0};
        return true;
    }
    g_autoptr(json_t) root = read_file(path, err);
    if (!root)
        return false;
    const char *name = text_in(root, "order");
    int kind = name ? index_among(name, order_names, ORDER_KIND_COUNT) : -1;
    if (kind < 0)
        return error_at(err, (struct origin){path, 0}, "this is no order that croft knows");
    int64_t until_ms = integer_in(root, "until_ms");
    resource->order = (struct order){kind, integer_in(root, "workers"),
                                     integer_in(root, "given_ms"), until_ms ? until_ms : NEVER};
    return true;
}

bool records_save_order(const char *directory, const struct resource *resource, struct error *err)
{
    const struct order *order = &resource->order;
    g_autofree char *path = order_path(directory, resource);
    g_autoptr(json_t) root = json_pack(
        "{si ss sI sI so}", "format", FORMAT, "order", order_names[order->kind], "workers",
        (json_int_t)order->workers, "given_ms", (json_int_t)order->given_ms, "until_ms",
        order->until_ms == NEVER ? json_null() : json_integer(order->until_ms));
    return write_file(path, root, err);
}
