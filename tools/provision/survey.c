#include "tools/provision/survey.h"

#include "common/slot_ad.h"
#include "tools/worker/attributes.h"

static bool keep_slot(void *slots, const struct classad *slot)
{
    if (!classad_boolean_of(slot, "DynamicSlot", false))
        g_ptr_array_add(slots, classad_retain(slot));
    return true;
}

static bool list_slots(struct session *session, struct resource_kinds *kinds, GPtrArray *slots,
                       struct error *err)
{
    AUTO_MESSAGE request = query_create(QUERY_PARENT_SLOTS, "");
    if (!selection_require(&request.query.selection, session->context,
                           "isString(" WORKER_ATTRIBUTE ")", err) ||
        !session_each(session, &request, keep_slot, slots, err))
        return false;
    struct error too_many; /* the jobs' Requirements still ask for such a kind */
    for (guint i = 0; i < slots->len; i++)
        slot_ad_learn_kinds(slots->pdata[i], kinds, &too_many);
    return true;
}

static char *job_attributes(const struct books *books, const struct resource_kinds *kinds,
                            GPtrArray *slots)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_ptr_array_extend(all, slots, NULL, NULL);
    for (guint i = 0; i < books->resources->len; i++)
        g_ptr_array_extend(all, ((struct resource *)books->resources->pdata[i])->likeness, NULL,
                           NULL);
    return demand_attributes(all, kinds);
}

static bool keep_job(void *demand, const struct classad *job)
{
    demand_add(demand, job);
    return true;
}

/* Slots first: a job that starts in between is then missed for a round, and not supplied twice. */
bool survey_pool(struct session *session, const struct books *books, struct resource_kinds *kinds,
                 GPtrArray *slots, struct demand *demand, struct error *err)
{
    if (!list_slots(session, kinds, slots, err))
        return false;
    g_autofree char *attributes = job_attributes(books, kinds, slots);
    g_autofree char *is_idle = g_strdup_printf("JobStatus == %d", JOB_IDLE);
    AUTO_MESSAGE request = query_create(QUERY_JOBS, attributes);
    return selection_require(&request.query.selection, session->context, is_idle, err) &&
           session_each(session, &request, keep_job, demand, err);
}

static bool ask_for_loan(struct session *session, const char *name, int64_t duration_ms,
                         struct message *reply, struct error *err)
{
    AUTO_MESSAGE request = {.kind = MESSAGE_LOAN, .loan = {g_strdup(name), duration_ms}};
    return session_ask(session, &request, reply, err);
}

char *survey_borrow_key(struct session *session, const struct worker *worker, struct error *err)
{
    const struct resource_settings *resource = worker->resource->settings;
    int64_t duration_ms = resource->queue_limit_ms + resource->join_limit_ms + worker->lifetime_ms;
    AUTO_MESSAGE reply = {0};
    if (!ask_for_loan(session, worker->name, duration_ms, &reply, err))
        return NULL;
    const GPtrArray *ads = reply.page.ads;
    const char *token = ads->len ? classad_string_of(ads->pdata[0], "Token", NULL) : NULL;
    if (!token)
        error_set(err, "the negotiator sent no key");
    return g_strdup(token);
}

bool survey_return_key(struct session *session, const char *worker_name, struct error *err)
{
    AUTO_MESSAGE reply = {0};
    return ask_for_loan(session, worker_name, 0, &reply, err);
}
