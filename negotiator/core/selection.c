#include "negotiator/core/selection.h"

#include "classad/eval.h"
#include "common/instant.h"

enum {
    PAGE_ADS = 250,
    PAGE_BYTES = 1 << 20,
    PAGE_CANDIDATES = 1000,
    PAGE_STEPS = 1000000,
};

struct page page_create(const struct classad_context *context)
{
    const struct classad_effort *effort = classad_context_effort(context);
    return (struct page){.message.ads = classad_array_create(),
                         .effort = effort,
                         .last_step = effort->steps + PAGE_STEPS};
}

void page_add(struct page *page, struct classad *ad)
{
    for (const struct classad *layer = ad; layer; layer = classad_base(layer))
        page->bytes += classad_own_bytes(layer);
    g_ptr_array_add(page->message.ads, ad);
}

bool page_ends_before(struct page *page, struct span key)
{
    bool has_time = page->looked_at == 0 || page->effort->steps < page->last_step;
    if (page->looked_at++ < PAGE_CANDIDATES && has_time && page->message.ads->len < PAGE_ADS &&
        page->bytes < PAGE_BYTES)
        return false;
    page->message.cursor = g_bytes_new(key.bytes, key.length);
    return true;
}

struct span selection_start(const struct selection *selection)
{
    struct span start = {0};
    if (selection->cursor)
        start.bytes = g_bytes_get_data(selection->cursor, &start.length);
    return start;
}

char *selection_start_name(const struct selection *selection)
{
    struct span start = selection_start(selection);
    return g_strndup(start.length ? start.bytes : "", start.length);
}

static struct job_id last_meant_by(struct job_id id)
{
    return (struct job_id){id.cluster, id.proc == EVERY_PROC ? INT32_MAX : id.proc};
}

static int compare_ids(gconstpointer a, gconstpointer b)
{
    return job_id_compare(*(const struct job_id *)a, *(const struct job_id *)b);
}

/* A whole cluster sorts before its jobs, which can then be dropped. */
void selection_prepare(struct selection *selection)
{
    g_array_sort(selection->ids, compare_ids);
    struct job_id *ids = (struct job_id *)selection->ids->data;
    size_t kept = 0;
    for (size_t i = 0; i < selection->ids->len; i++)
        if (kept == 0 || job_id_compare(last_meant_by(ids[kept - 1]), ids[i]) < 0)
            ids[kept++] = ids[i];
    g_array_set_size(selection->ids, kept);
}

/* The first of the ids that means `id` or a later job; NULL if there is none. */
static const struct job_id *next_id(const struct selection *selection, struct job_id id)
{
    const struct job_id *ids = (const struct job_id *)selection->ids->data;
    size_t low = 0, high = selection->ids->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (job_id_compare(last_meant_by(ids[middle]), id) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < selection->ids->len ? &ids[low] : NULL;
}

static bool is_named(const struct selection *selection, struct job_id id, const struct classad *job)
{
    const struct job_id *next = next_id(selection, id);
    return (selection->ids->len == 0 && selection->owners->len == 0) ||
           (next && job_id_compare(*next, id) <= 0) ||
           g_ptr_array_find_with_equal_func(selection->owners, classad_string_of(job, "Owner", ""),
                                            g_str_equal, NULL);
}

bool selection_constraint_holds(const struct selection *selection, const struct classad *ad,
                                int64_t now_ms)
{
    struct classad_env env = {.my = ad, .now_s = whole_seconds(now_ms)};
    return !selection->constraint || classad_is_true(classad_eval(selection->constraint, env));
}

bool asker_commands(const struct asker *asker, const struct classad *job)
{
    return asker->is_administrator || g_str_equal(classad_string_of(job, "Owner", ""), asker->user);
}

/* An environment often holds passwords. It goes before a constraint could be used to guess them. */
static struct classad *job_view(const struct queue *queue, struct classad *job,
                                const struct asker *asker)
{
    struct job_id id = job_id_of(job);
    g_autofree char *global_id =
        g_strdup_printf("%s#%d.%d#%" G_GINT64_FORMAT, queue->host->full_hostname, id.cluster,
                        id.proc, classad_integer_of(job, "QDate", 0));
    struct classad *view = classad_create_on(job);
    classad_set_integer(view, "ServerTime", whole_seconds(asker->now_ms));
    classad_set_string(view, "GlobalJobId", global_id);
    if (!asker_commands(asker, job)) {
        classad_remove(view, "Environment");
        classad_remove(view, "Env");
    }
    return view;
}

struct classad *selection_view(const struct selection *selection, const struct queue *queue,
                               struct classad *job, const struct asker *asker)
{
    if (!is_named(selection, job_id_of(job), job))
        return NULL;
    OWNED(classad) *view = job_view(queue, job, asker);
    return selection_constraint_holds(selection, view, asker->now_ms) ? g_steal_pointer(&view)
                                                                      : NULL;
}

/* Where only ids are given, the jobs between them are skipped unseen. */
static struct job *skip_ahead(const struct selection *selection, const struct queue *queue,
                              struct job *job)
{
    while (job && selection->ids->len > 0 && selection->owners->len == 0) {
        const struct job_id *next = next_id(selection, job->id);
        if (next && job_id_compare(*next, job->id) <= 0)
            break;
        job = next ? queue_first_from(queue, *next) : NULL;
    }
    return job;
}

void selection_each_job(const struct selection *selection, const struct queue *queue,
                        struct page *page, const struct asker *asker,
                        void (*visit)(void *arg, struct job *job, struct classad *view), void *arg)
{
    struct job *job = queue_first_from(queue, key_job(selection_start(selection)));
    while ((job = skip_ahead(selection, queue, job))) {
        struct job_id id = job->id;
        struct key key;
        key_of_job(&key, id);
        if (page_ends_before(page, key_span(&key)))
            return;
        OWNED(classad) *view = selection_view(selection, queue, job->ad, asker);
        if (view)
            visit(arg, job, view);
        job = queue_after(queue, id);
    }
}

gboolean selection_same_name(gconstpointer a, gconstpointer b)
{
    return g_ascii_strcasecmp(a, b) == 0;
}

bool selection_names_slot(const struct selection *selection, const struct classad *slot)
{
    GPtrArray *names = selection->owners;
    if (names->len == 0)
        return true;
    g_autofree char *host = g_strdup(classad_string_of(slot, "Machine", ""));
    g_autofree char *short_host = g_strndup(host, strcspn(host, "."));
    const char *own[] = {host, short_host, classad_string_of(slot, "Name", "")};
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
        if (g_ptr_array_find_with_equal_func(names, own[i], selection_same_name, NULL))
            return true;
    return false;
}
