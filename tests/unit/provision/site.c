#include "tests/unit/provision/site.h"

#include <inttypes.h>

#include "common/slot_ad.h"
#include "tools/provision/core/likeness.h"

static const char usual_config[] = "PROVISION_RESOURCES = a\n"
                                   "PROVISION_a_PROVIDER = slurm\nPROVISION_b_PROVIDER = slurm\n"
                                   "PROVISION_a_CPUS = 8\nPROVISION_b_CPUS = 8\n"
                                   "PROVISION_a_MEMORY = 16000\nPROVISION_b_MEMORY = 16000\n";

static struct settings *load(const struct site *site, const char *base, const char *more,
                             unsigned sections)
{
    struct error err;
    g_autofree char *text = g_strconcat(base, more, NULL);
    struct settings *settings = settings_from_text(text, sections, site->context, &err);
    if (!settings)
        g_error("%s", error_text(&err));
    return settings;
}

struct site *site_create(const char *config, const char *worker_config)
{
    struct site *site = g_new(struct site, 1);
    *site = (struct site){classad_context_create(1),         resource_kinds_create(),
                          .now_ms = INT64_C(1000) * HOUR_MS, .jobs = classad_array_create(),
                          .slots = classad_array_create(),   .deeds = g_string_new(NULL)};
    site->settings = load(site, usual_config, config, SETTINGS_PROVISION | SETTINGS_NEGOTIATOR);
    site->books = books_create(&site->settings->provision, "0");
    OWNED(settings) *worker = load(site, "NUM_CPUS = 8\nMEMORY = 16000\n", worker_config,
                                   SETTINGS_HOST | SETTINGS_SLOTS | SETTINGS_STARTD);
    OWNED(classad) *facts = classad_create(site->context);
    for (guint i = 0; i < site->books->resources->len; i++) {
        struct resource *resource = site->books->resources->pdata[i];
        struct error err;
        resource->likeness = likeness_create(resource->settings, worker, facts, site->kinds, &err);
        g_assert_nonnull(resource->likeness);
    }
    return site;
}

void site_destroy(struct site *site)
{
    g_string_free(site->deeds, true);
    g_ptr_array_unref(site->jobs);
    g_ptr_array_unref(site->slots);
    books_destroy(site->books);
    settings_destroy(site->settings);
    resource_kinds_destroy(site->kinds);
    classad_context_destroy(site->context);
    g_free(site);
}

void site_queue(struct site *site, int count, const char *attributes)
{
    g_autofree char *text = g_strdup_printf("[%s]", attributes);
    OWNED(classad_expr) *record = classad_parse_builtin(site->context, text);
    OWNED(classad) *job = classad_create(site->context);
    classad_set_boolean(job, "Requirements", true);
    classad_update(job, classad_eval(record, (struct classad_env){0}).record->ad);
    while (count-- > 0)
        g_ptr_array_add(site->jobs, classad_retain(job));
}

void site_clear_queue(struct site *site)
{
    g_ptr_array_set_size(site->jobs, 0);
}

static int number_in(const char *name)
{
    return (int)g_ascii_strtoll(strrchr(name, '-') + 1, NULL, 10);
}

struct worker *site_worker(const struct site *site, int number)
{
    EACH_WORKER(worker, site->books)
        if (number_in(worker->name) == number)
            return worker;
    return NULL;
}

void site_leave(struct site *site, int number, enum worker_report report)
{
    for (guint i = site->slots->len; i-- > 0;)
        if (number_in(classad_string_of(site->slots->pdata[i], "WorkerName", "")) == number)
            g_ptr_array_remove_index(site->slots, i);
    if (site_worker(site, number))
        site_worker(site, number)->report = report;
}

void site_join(struct site *site, int number, int nodes, int used_cpus)
{
    const struct resource *first = site->books->resources->pdata[0];
    const struct worker *own = site_worker(site, number);
    g_autofree char *name =
        own ? g_strconcat(own->name, ".me", NULL) : g_strdup_printf("z-%d.they", number);
    site_leave(site, number, REPORT_RUNNING);
    for (int node = 0; node < nodes; node++) {
        struct classad *slot = classad_create_on(first->likeness->pdata[0]);
        g_autofree char *machine = g_strdup_printf("n%d.%s", node, name);
        classad_set_string(slot, "Machine", machine);
        classad_set_string(slot, "WorkerName", name);
        classad_set_integer(slot, "Cpus", 8 - used_cpus);
        classad_set_integer(slot, "NumDynamicSlots", used_cpus);
        classad_set_integer(slot, SLOT_DEADLINE_ATTRIBUTE, whole_seconds(site->now_ms + HOUR_MS));
        g_ptr_array_add(site->slots, slot);
    }
}

static void see_to_departures(struct site *site)
{
    for (guint i = 0; i < site->books->workers->len;) {
        struct worker *worker = site->books->workers->pdata[i++];
        if (worker->phase == WORKER_LEAVING && worker->report != REPORT_NONE)
            g_string_append_printf(site->deeds, " -%d", number_in(worker->name));
        if (worker->phase != WORKER_GONE)
            continue;
        g_string_append_printf(site->deeds, " x%d", number_in(worker->name));
        books_remove(site->books, worker);
        i--;
    }
}

static void submit(struct site *site, struct worker *worker)
{
    g_string_append_printf(site->deeds, " +%s%d:%" PRId64 "n/%" PRId64 "m", worker->resource_name,
                           number_in(worker->name), worker->nodes, worker->lifetime_ms / MINUTE_MS);
    worker->report = site->refusal ? REPORT_NONE : REPORT_QUEUED;
    round_submitted(worker, site->refusal, site->now_ms);
}

const char *site_round(struct site *site, int64_t after_ms)
{
    site->now_ms += after_ms;
    OWNED(demand) *demand = demand_create();
    for (guint i = 0; i < site->jobs->len; i++)
        demand_add(demand, site->jobs->pdata[i]);
    for (guint i = 0; i < site->books->resources->len; i++)
        ((struct resource *)site->books->resources->pdata[i])->has_reported = !site->is_deaf;
    struct view view = {site->slots,        demand,
                        site->kinds,        site->now_ms,
                        &(struct notes){0}, site->settings->negotiator.block_size};
    g_autoptr(GPtrArray) asked = round_decide(site->books, &view);
    g_string_truncate(site->deeds, 0);
    see_to_departures(site);
    for (guint i = 0; i < asked->len; i++)
        submit(site, asked->pdata[i]);
    return site->deeds->str + (site->deeds->len > 0);
}
