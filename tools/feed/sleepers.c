#include "tools/feed/sleepers.h"

#include <inttypes.h>

#include "classad/eval.h"

#define RUN_ATTRIBUTE "FeederRun"
#define ROW_ATTRIBUTE "FeederRow"

void sleepers_dress(const struct arrival *arrival, const char *queue_name, int64_t sleep_ms)
{
    g_autofree char *seconds =
        g_strdup_printf("%" PRId64 ".%03d", whole_seconds(sleep_ms), (int)(sleep_ms % MS_PER_S));
    classad_set_string(arrival->ad, "Args", seconds);
    classad_set_string(arrival->ad, "JobBatchName", queue_name);
    classad_set_integer(arrival->ad, ROW_ATTRIBUTE, arrival->queue + 1);
}

static struct classad *cluster_ad_create(const struct sleepers *sleepers)
{
    static const char *const texts[][2] = {
        {"Cmd", "/bin/sleep"}, {"Iwd", "/"},         {"In", "/dev/null"},
        {"Out", "/dev/null"},  {"Err", "/dev/null"}, {"ShouldTransferFiles", "NO"},
    };
    struct classad *ad = classad_create(sleepers->session->context);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        classad_set_string(ad, texts[i][0], texts[i][1]);
    classad_set_string(ad, RUN_ATTRIBUTE, sleepers->mark);
    return ad;
}

static bool tell(struct client *client, const struct message *request, struct error *err)
{
    AUTO_MESSAGE reply = {0};
    return client_ask(client, request, MESSAGE_DONE, &reply, err);
}

bool sleepers_submit(const struct sleepers *sleepers, const GPtrArray *ads, struct error *err)
{
    OWNED(classad) *shared = cluster_ad_create(sleepers);
    g_autoptr(GPtrArray) jobs = classad_array_create();
    for (size_t i = 0; i < ads->len; i++)
        g_ptr_array_add(jobs, classad_flatten(ads->pdata[i]));

    const struct message begin = {.kind = MESSAGE_NEW_CLUSTER}, commit = {.kind = MESSAGE_COMMIT};
    const struct session *session = sleepers->session;
    OWNED(client) *client = client_connect(&session->settings->host, session->context, err);
    AUTO_MESSAGE reply = {0};
    if (!client || !client_ask(client, &begin, MESSAGE_CLUSTER, &reply, err))
        return false;
    struct message upload = {.kind = MESSAGE_JOBS, .jobs = {reply.cluster, shared, jobs}};
    return tell(client, &upload, err) && tell(client, &commit, err);
}

char *sleepers_idle_constraint(const struct sleepers *sleepers)
{
    return g_strdup_printf(RUN_ATTRIBUTE " == \"%s\" && JobStatus == %d", sleepers->mark, JOB_IDLE);
}

static bool count_waiting(void *arg, const struct classad *job)
{
    GArray *counts = arg;
    int64_t row = classad_integer_of(job, ROW_ATTRIBUTE, 0);
    if (row >= 1 && row <= counts->len)
        g_array_index(counts, int64_t, row - 1)++;
    return true;
}

/* A held job counts too, or a pool that holds every job would be sent more without end. */
bool sleepers_count_waiting(const struct sleepers *sleepers, GArray *counts, struct error *err)
{
    g_autofree char *waits =
        g_strdup_printf(RUN_ATTRIBUTE " == \"%s\" && (JobStatus == %d || JobStatus == %d)",
                        sleepers->mark, JOB_IDLE, JOB_HELD);
    AUTO_MESSAGE request = query_create(QUERY_JOBS, ROW_ATTRIBUTE);
    return selection_require(&request.query.selection, sleepers->session->context, waits, err) &&
           session_each(sleepers->session, &request, count_waiting, counts, err);
}

static bool count_removed(void *removed, const struct classad *answer)
{
    *(int64_t *)removed += !classad_get(answer, "Refusal");
    return true;
}

bool sleepers_remove_idle(const struct sleepers *sleepers, int64_t *removed, struct error *err)
{
    g_autofree char *idle = sleepers_idle_constraint(sleepers);
    AUTO_MESSAGE request = {
        .kind = MESSAGE_ACT,
        .act = {ACTION_REMOVE, selection_create(), .reason = g_strdup("its feeder has stopped")},
    };
    return selection_require(&request.act.selection, sleepers->session->context, idle, err) &&
           session_each(sleepers->session, &request, count_removed, removed, err);
}
