#include "tools/simulator/faults/submitters.h"

#include "classad/eval.h"

enum {
    CLUSTER_LIMIT = 100
};

struct submitters {
    struct seat seat;
    struct workload *workload;
    struct alarm arrival;
    int64_t taken;
    GQueue parcels;
};

/* A submission that is under way. */
struct parcel {
    struct submitters *submitters;
    GList link;
    char *owner;
    GPtrArray *jobs;
    struct uplink negotiator;
    int32_t cluster;
    bool is_committing;
};

static void parcel_destroy(struct parcel *parcel)
{
    uplink_close(&parcel->negotiator, PARTING_KILLED);
    g_queue_unlink(&parcel->submitters->parcels, &parcel->link);
    g_ptr_array_unref(parcel->jobs);
    g_free(parcel->owner);
    g_free(parcel);
}

static void expect_arrival(struct submitters *submitters)
{
    agenda_set(&submitters->seat.scene->agenda, &submitters->arrival,
               submitters->workload->methods->next_ms(submitters->workload));
}

static void on_up(void *arg)
{
    struct parcel *parcel = arg;
    parcel->is_committing = false;
    uplink_post(&parcel->negotiator, (struct message){.kind = MESSAGE_NEW_CLUSTER});
}

static void send_jobs(struct parcel *parcel, int32_t cluster)
{
    struct classad *shared = classad_flatten(parcel->jobs->pdata[0]);
    struct jobs_message jobs = {cluster, shared, classad_array_create()};
    for (guint i = 0; i < parcel->jobs->len; i++)
        g_ptr_array_add(jobs.jobs, classad_rebase(parcel->jobs->pdata[i], shared));
    parcel->cluster = cluster;
    uplink_post(&parcel->negotiator, (struct message){.kind = MESSAGE_JOBS, .jobs = jobs});
}

static void on_heard(void *arg, struct message *message)
{
    struct parcel *parcel = arg;
    const struct witness *witness = &parcel->submitters->seat.scene->setup->witness;
    if (message->kind == MESSAGE_CLUSTER) {
        send_jobs(parcel, message->cluster);
    } else if (message->kind == MESSAGE_FAILURE) {
        parcel_destroy(parcel);
    } else if (parcel->is_committing) {
        TELL_WITNESS(witness, acknowledged, parcel->cluster, (int)parcel->jobs->len);
        parcel_destroy(parcel);
    } else {
        parcel->is_committing = true;
        uplink_post(&parcel->negotiator, (struct message){.kind = MESSAGE_COMMIT});
    }
}

/* As administrators, so that a job may be charged to whomever the workload says. */
static struct parcel *begin_parcel(struct submitters *submitters, const char *owner)
{
    struct parcel *parcel = g_new(struct parcel, 1);
    *parcel = (struct parcel){
        submitters, {.data = parcel}, g_strdup(owner), .jobs = classad_array_create()};
    parcel->negotiator = (struct uplink){submitters->seat, parcel->owner, ROLE_ADMINISTRATOR,
                                         .handlers = {on_up, on_heard, .arg = parcel}};
    g_queue_push_tail_link(&submitters->parcels, &parcel->link);
    uplink_open(&parcel->negotiator);
    return parcel;
}

static void label(struct submitters *submitters, struct arrival arrival)
{
    int64_t number = submitters->taken++, lease_ms = submitters->seat.scene->setup->faults.lease_ms;
    classad_set_integer(arrival.ad, JOB_NUMBER_ATTRIBUTE, number);
    classad_set_integer(arrival.ad, JOB_RUN_ATTRIBUTE, arrival.run_ms);
    if (lease_ms)
        classad_set_integer(arrival.ad, "JobLeaseDuration", whole_seconds(lease_ms));
}

static void on_arrival(void *arg)
{
    struct submitters *submitters = arg;
    struct scene *scene = submitters->seat.scene;
    struct workload *workload = submitters->workload;
    struct parcel *parcel = NULL;
    while (workload->methods->next_ms(workload) <= scene->agenda.now_ms) {
        struct arrival arrival;
        if (!workload->methods->take(workload, scene->agenda.now_ms, &arrival, &scene->err)) {
            scene->failed = true;
            return;
        }
        const char *owner = classad_string_of(arrival.ad, "Owner", "");
        if (!parcel || parcel->jobs->len == CLUSTER_LIMIT || !g_str_equal(parcel->owner, owner))
            parcel = begin_parcel(submitters, owner);
        label(submitters, arrival);
        g_ptr_array_add(parcel->jobs, arrival.ad);
    }
    expect_arrival(submitters);
}

struct submitters *submitters_create(struct seat seat)
{
    struct submitters *submitters = g_new(struct submitters, 1);
    *submitters = (struct submitters){seat, seat.scene->setup->pool.workload,
                                      .arrival = {on_arrival, .arg = submitters}};
    expect_arrival(submitters);
    return submitters;
}

void submitters_destroy(struct submitters *submitters)
{
    agenda_set(&submitters->seat.scene->agenda, &submitters->arrival, NEVER);
    for (GList *link = submitters->parcels.head, *next; link; link = next) {
        next = link->next;
        parcel_destroy(link->data);
    }
    g_free(submitters);
}
