#include "tools/provision/service.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>

#include "common/daemon/daemon.h"
#include "common/daemon/pid_file.h"
#include "common/words.h"
#include "tools/provision/kit.h"
#include "tools/provision/provider.h"
#include "tools/provision/records.h"
#include "tools/provision/routes.h"
#include "tools/provision/survey.h"
#include "tools/table.h"

/* What the shell has for each resource. */
struct supplier {
    struct provider provider;
    struct kit_pattern pattern;
};

struct service {
    struct session *session;
    const char *directory;
    struct notes notes;
    struct pid_file *pid_file;
    struct resource_kinds *kinds;
    struct books *books;
    struct routes *routes;
    GArray *suppliers;                   /* in the order of the resources */
    GHashTable *troubles, *old_troubles; /* the texts of this round's faults, and of the last's */
};

/* Signals */

static int stop_fd = -1;

static void on_signal(UNUSED int number)
{
    eventfd_write(stop_fd, 1);
}

/* A second signal kills, which loses nothing either. */
static void heed_signals(void)
{
    stop_fd = eventfd(0, EFD_CLOEXEC);
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART | SA_RESETHAND};
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGINT, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
}

static bool is_stopped_within(int64_t patience_ms)
{
    return poll(&(struct pollfd){.fd = stop_fd, .events = POLLIN}, 1, (int)patience_ms) != 0;
}

/* The log */

static void print_note(UNUSED void *arg, enum log_level level, const char *text)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(now, "%FT%T%:z");
    g_autofree char *line = printable_text(text);
    fprintf(stderr, "%s %s: %s\n", time, level <= LOG_LEVEL_WARNING ? "warning" : "info", line);
}

/* A fault that lasts is told once. Returns false. */
static bool note_trouble(const struct service *service, const char *subject,
                         const struct error *err)
{
    g_autofree char *cause = error_text(err);
    char *text = g_strdup_printf("%s: %s", subject, cause);
    if (!g_hash_table_contains(service->old_troubles, text))
        note(&service->notes, LOG_LEVEL_WARNING, "%s", text);
    g_hash_table_add(service->troubles, text);
    return false;
}

static GHashTable *troubles_create(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void age_troubles(struct service *service)
{
    g_hash_table_unref(service->old_troubles);
    service->old_troubles = service->troubles;
    service->troubles = troubles_create();
}

/* Acting */

static const struct supplier *supplier_of(const struct service *service,
                                          const struct worker *worker)
{
    guint index = 0;
    g_ptr_array_find(service->books->resources, worker->resource, &index);
    return &g_array_index(service->suppliers, struct supplier, index);
}

static bool save(const struct service *service)
{
    struct error err;
    return records_save(service->directory, service->books, &err) ||
           note_trouble(service, "cannot keep the books", &err);
}

static bool submit(const struct service *service, struct worker *worker, struct error *err)
{
    const struct supplier *supplier = supplier_of(service, worker);
    g_autofree char *token = survey_borrow_key(service->session, worker, err);
    if (!token || !kit_pack(service->directory, &supplier->pattern, worker, token, err) ||
        !provider_submit(&supplier->provider, worker, err))
        return false;
    note(&service->notes, LOG_LEVEL_INFO, "asked for %s: %s for %s", worker->name,
         count_words(worker->nodes, "node").text,
         duration_words((double)worker->lifetime_ms / MS_PER_S).text);
    return true;
}

/* Once one has failed, the resource is spared the rest. */
static void submit_all(const struct service *service, const GPtrArray *asked, bool are_on_disk)
{
    const struct resource *failed = NULL;
    for (guint i = 0; i < asked->len; i++) {
        struct worker *worker = asked->pdata[i];
        struct error err;
        if (!are_on_disk || worker->resource == failed || is_stopped_within(0)) {
            books_remove(service->books, worker);
        } else if (submit(service, worker, &err)) {
            round_submitted(worker, NULL, daemon_now_ms());
        } else {
            failed = worker->resource;
            round_submitted(worker, err.cause, daemon_now_ms());
            note(&service->notes, LOG_LEVEL_WARNING, "%s: %s", worker->name, err.cause);
        }
    }
}

/* Also one that has ended, since a cloud may keep a machine that is switched off. */
static bool cancel_if_listed(const struct service *service, const struct worker *worker)
{
    if (!worker->resource)
        return true;
    struct error err;
    return worker->resource->has_reported &&
           ((worker->report == REPORT_NONE && worker->nodes_up == 0) ||
            provider_cancel(&supplier_of(service, worker)->provider, worker, &err) ||
            note_trouble(service, worker->name, &err));
}

static bool clear_away(const struct service *service, const struct worker *worker)
{
    struct error err;
    if (!survey_return_key(service->session, worker->name, &err))
        return note_trouble(service, worker->name, &err);
    if (!cancel_if_listed(service, worker))
        return false;
    kit_discard(service->directory, worker, &service->notes);
    return true;
}

static void see_to_departures(const struct service *service)
{
    for (guint i = service->books->workers->len; i-- > 0 && !is_stopped_within(0);) {
        struct worker *worker = service->books->workers->pdata[i];
        if (worker->phase == WORKER_LEAVING)
            cancel_if_listed(service, worker);
        else if (worker->phase == WORKER_GONE && clear_away(service, worker))
            books_remove(service->books, worker);
    }
}

/* A round */

/* With no worker, no job and no boost, the scheduler is left in peace. */
static bool is_of_interest(const struct service *service, const struct resource *resource,
                           const struct demand *demand)
{
    EACH_WORKER(worker, service->books)
        if (worker->resource == resource)
            return true;
    return demand->needs->len > 0 ||
           resource_ordered(resource, ORDER_BOOST, 0, daemon_now_ms()) > 0;
}

static void set_outage(struct resource *resource, const char *cause)
{
    g_free(resource->outage);
    resource->outage = g_strdup(cause);
}

static void hear_resource(const struct service *service, const struct provider *provider,
                          const struct demand *demand)
{
    struct resource *resource = provider->resource;
    struct error err;
    if (!records_load_order(service->directory, resource, &err))
        note_trouble(service, resource->settings->name, &err);
    bool is_asked = is_of_interest(service, resource, demand);
    resource->has_reported = is_asked && provider_report(provider, service->books, &err);
    bool has_failed = is_asked && !resource->has_reported;
    set_outage(resource, has_failed ? err.cause : NULL);
    if (has_failed)
        note_trouble(service, resource->settings->name, &err);
}

static void do_without_pool(const struct service *service, const struct error *err)
{
    note_trouble(service, "cannot see the pool", err);
    for (guint i = 0; i < service->books->resources->len; i++)
        set_outage(service->books->resources->pdata[i], err->cause);
    round_skip(service->books);
    save(service);
}

static void run_round(struct service *service)
{
    g_autoptr(GPtrArray) slots = classad_array_create();
    OWNED(demand) *demand = demand_create();
    struct error err;
    age_troubles(service);
    if (!survey_pool(service->session, service->books, service->kinds, slots, demand, &err)) {
        do_without_pool(service, &err);
        return;
    }
    for (guint i = 0; i < service->suppliers->len; i++)
        hear_resource(service, &g_array_index(service->suppliers, struct supplier, i).provider,
                      demand);

    struct view view = {slots,           demand,
                        service->kinds,  daemon_now_ms(),
                        &service->notes, service->session->settings->negotiator.block_size};
    g_autoptr(GPtrArray) asked = round_decide(service->books, &view);
    bool are_on_disk = save(service);
    see_to_departures(service);
    submit_all(service, asked, are_on_disk);
    save(service);
}

/* Starting and stopping */

static void supplier_clear(void *doomed)
{
    struct supplier *supplier = doomed;
    g_free(supplier->provider.path);
    kit_pattern_clear(&supplier->pattern);
}

static bool add_supplier(const struct service *service, struct resource *resource,
                         struct error *err)
{
    const struct session *session = service->session;
    const char *pool = routes_address(service->routes, resource->settings);
    struct supplier supplier = {
        .provider = {provider_find(&resource->settings->provider, err), resource,
                     service->directory, pool, session->settings->provision.time_limit_ms},
        .pattern = {.pool = pool, .idle_ms = books_idle_ms(service->books, resource)},
    };
    bool is_ready =
        supplier.provider.path && kit_prepare(&supplier.pattern, resource, &session->settings->host,
                                              session->context, service->kinds, err);
    g_array_append_val(service->suppliers, supplier);
    return is_ready;
}

static bool take_directory(struct service *service, struct error *err)
{
    const char *directory = service->directory;
    if (pid_file_holder(directory, "provision"))
        return error_set(err,
                         "a provisioner is at work in %s; another needs a PROVISION_DIR of its own",
                         directory);
    if (g_mkdir_with_parents(directory, 0700) != 0)
        return error_errno(err, "cannot create PROVISION_DIR, %s", directory);
    service->pid_file = pid_file_create(directory, "provision", err);
    return service->pid_file != NULL;
}

static bool set_up(struct service *service, struct error *err)
{
    const struct settings *settings = service->session->settings;
    if (!take_directory(service, err) ||
        !(service->books = records_load(service->directory, &settings->provision, err)) ||
        !(service->routes = routes_create(settings, service->directory, service->notes, err)))
        return false;
    for (guint i = 0; i < service->books->resources->len; i++)
        if (!add_supplier(service, service->books->resources->pdata[i], err))
            return false;
    return true;
}

/* A pool that is down may come back, but one that refuses us will go on doing so. To give back a
 * key that was never lent changes nothing, and shows which it is. */
static bool check_rights(const struct service *service, struct error *err)
{
    struct session *session = service->session;
    struct error away;
    session->client = client_connect(&session->settings->host, session->context, &away);
    return !session->client || survey_return_key(session, service->books->id, err);
}

static void service_clear(struct service *service)
{
    g_array_unref(service->suppliers);
    routes_destroy(service->routes);
    books_destroy(service->books);
    resource_kinds_destroy(service->kinds);
    pid_file_destroy(service->pid_file);
    g_hash_table_unref(service->troubles);
    g_hash_table_unref(service->old_troubles);
}

bool service_run(struct session *session, const char *directory, struct error *err)
{
    __attribute__((cleanup(service_clear))) struct service service = {
        .session = session,
        .directory = directory,
        .notes = {print_note, .most = LOG_LEVEL_INFO},
        .kinds = resource_kinds_create(),
        .suppliers = g_array_new(false, false, sizeof(struct supplier)),
        .troubles = troubles_create(),
        .old_troubles = troubles_create(),
    };
    g_array_set_clear_func(service.suppliers, supplier_clear);
    heed_signals();
    if (!set_up(&service, err) || !check_rights(&service, err))
        return false;
    note(&service.notes, LOG_LEVEL_INFO, "at work in %s, with %s", directory,
         count_words(service.books->workers->len, "worker").text);
    do
        run_round(&service);
    while (!is_stopped_within(service.books->interval_ms));
    note(&service.notes, LOG_LEVEL_INFO, "stopping, and leaving %s",
         count_words(service.books->workers->len, "worker").text);
    return true;
}
