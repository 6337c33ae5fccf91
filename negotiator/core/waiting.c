#include "negotiator/core/waiting.h"

#include <math.h>

#include "negotiator/core/circles.h"
#include "negotiator/core/toll.h"

enum {
    LANES_PER_CHANGE = 32, /* the most that are gone through for each that opens or closes */
    FILES_PER_JOB = 4,     /* looking up so many is as much work as sorting a job */
};

struct waiting {
    struct classes *classes;
    struct accounts *accounts;
    struct steering *steering;
    struct toll *toll;
    struct circles *circles;
    GHashTable *lanes;    /* by submitter and class */
    GQueue by_age;        /* the same lanes */
    struct lane unsorted; /* has neither */
    int64_t borrowing_lanes;
    int64_t gang_lanes;
    double thinnest_mib;
    guint lanes_changed; /* since that was found */
};

bool job_before(const void *left, const void *right)
{
    const struct job *a = left, *b = right;
    if (a->priority != b->priority)
        return a->priority > b->priority;
    if (a->queued_s != b->queued_s)
        return a->queued_s < b->queued_s;
    return job_id_compare(a->id, b->id) < 0;
}

bool lane_before(const void *a, const void *b)
{
    return job_before(heap_first(&((const struct lane *)a)->jobs),
                      heap_first(&((const struct lane *)b)->jobs));
}

static const struct heap_order job_order = {job_before, offsetof(struct job, lane_place)};
static const struct heap_order lane_order = {lane_before, offsetof(struct lane, place)};

static guint lane_hash(gconstpointer key)
{
    const struct lane *lane = key;
    return lane->class->hash + g_direct_hash(lane->submitter);
}

static gboolean lane_equal(gconstpointer left, gconstpointer right)
{
    const struct lane *a = left, *b = right;
    return a->submitter == b->submitter && a->class == b->class && a->is_aloof == b->is_aloof;
}

struct waiting *waiting_create(struct classes *classes, struct accounts *accounts,
                               struct steering *steering, struct toll *toll,
                               const struct negotiator_settings *settings)
{
    struct waiting *waiting = g_new(struct waiting, 1);
    *waiting = (struct waiting){
        .classes = classes,
        .accounts = accounts,
        .steering = steering,
        .toll = toll,
        .circles = circles_create(settings->mode == MODE_CYCLE ? 0 : settings->rank_patience_ms),
        .lanes = g_hash_table_new(lane_hash, lane_equal),
        .unsorted.jobs.order = &job_order,
    };
    return waiting;
}

struct lane *submitter_first_lane(const struct submitter *submitter)
{
    return heap_first(&submitter->lanes);
}

static void enter_order(struct lane *lane)
{
    struct submitter *submitter = lane->submitter;
    submitter->lanes.order = &lane_order;
    heap_add(&submitter->lanes, lane);
    if (submitter->lanes.count == 1)
        g_ptr_array_add(submitter->group->submitters, submitter);
}

/* While the lane still has its first job, by which it is ordered. */
static void leave_order(struct lane *lane)
{
    struct submitter *submitter = lane->submitter;
    if (lane->aside_in) {
        g_queue_unlink(g_steal_pointer(&lane->aside_in), &lane->aside_link);
        return;
    }
    heap_remove(&submitter->lanes, lane);
    if (submitter->lanes.count == 0)
        g_ptr_array_remove_fast(submitter->group->submitters, submitter);
}

void lane_set_aside(struct lane *lane, GQueue *aside)
{
    leave_order(lane);
    lane->aside_in = aside;
    lane->aside_link = (GList){.data = lane};
    g_queue_push_tail_link(aside, &lane->aside_link);
}

void lanes_restore(GQueue *aside)
{
    while (aside->head) {
        struct lane *lane = aside->head->data;
        leave_order(lane);
        enter_order(lane);
    }
}

static struct lane *lane_for(struct waiting *waiting, struct submitter *submitter,
                             struct job_class *class, bool is_aloof)
{
    struct lane sought = {submitter, class, is_aloof, .jobs.order = &job_order};
    struct lane *lane = g_hash_table_lookup(waiting->lanes, &sought);
    if (!lane) {
        lane = g_memdup2(&sought, sizeof sought);
        class->references++;
        lane->in_submitter.data = lane->in_waiting.data = lane;
        g_queue_push_tail_link(&submitter->all_lanes, &lane->in_submitter);
        g_queue_push_tail_link(&waiting->by_age, &lane->in_waiting);
        g_hash_table_add(waiting->lanes, lane);
        waiting->borrowing_lanes += class_may_borrow(class);
        waiting->gang_lanes += class->is_gang;
        waiting->lanes_changed++;
    }
    return lane;
}

static void close_lane(struct waiting *waiting, struct lane *lane)
{
    if (lane->watched_from)
        *lane->watched_from = NULL;
    waiting->borrowing_lanes -= class_may_borrow(lane->class);
    waiting->gang_lanes -= lane->class->is_gang;
    waiting->lanes_changed++;
    g_hash_table_remove(waiting->lanes, lane);
    g_queue_unlink(&lane->submitter->all_lanes, &lane->in_submitter);
    g_queue_unlink(&waiting->by_age, &lane->in_waiting);
    classes_release(waiting->classes, lane->class);
    g_free(lane);
}

static void join(struct lane *lane, struct job *job)
{
    job->lane = lane;
    heap_add(&lane->jobs, job);
    if (!lane->submitter)
        return;
    tally_change(&lane->submitter->group->idle, lane->class->weight, 1);
    if (lane->jobs.count == 1)
        enter_order(lane);
    else if (!lane->aside_in)
        heap_update(&lane->submitter->lanes, lane);
}

void waiting_add(struct waiting *waiting, struct job *job)
{
    join(&waiting->unsorted, job);
}

static void leave(struct waiting *waiting, struct job *job)
{
    struct lane *lane = g_steal_pointer(&job->lane);
    if (lane->submitter && lane->jobs.count == 1)
        leave_order(lane);
    heap_remove(&lane->jobs, job);
    if (lane->watched_from)
        *lane->alarm = true;
    if (!lane->submitter)
        return;
    tally_change(&lane->submitter->group->idle, lane->class->weight, -1);
    if (lane->jobs.count == 0)
        close_lane(waiting, lane);
    else if (!lane->aside_in)
        heap_update(&lane->submitter->lanes, lane);
}

void waiting_remove(struct waiting *waiting, struct job *job)
{
    if (!job->lane)
        return;
    circles_leave(waiting->circles, job);
    leave(waiting, job);
}

static void join_circle(struct waiting *waiting, struct job *job, int64_t now_ms)
{
    if (!job->lane->class->is_gang)
        circles_join(waiting->circles, job, job->lane->submitter,
                     job->lane->class->shape.per_node.amount[RESOURCE_CPUS], now_ms);
}

void waiting_rank_changed(struct waiting *waiting, struct job *job, int64_t now_ms)
{
    if (job->suitor)
        suitor_rank_changed(job->suitor);
    else
        join_circle(waiting, job, now_ms);
}

void waiting_set_aloof(struct waiting *waiting, struct job *job, bool is_aloof)
{
    const struct lane *lane = job->lane;
    if (!lane->submitter || lane->is_aloof == is_aloof)
        return;
    struct lane *twin = lane_for(waiting, lane->submitter, lane->class, is_aloof);
    leave(waiting, job);
    join(twin, job);
}

bool waiting_is_empty(const struct waiting *waiting)
{
    return waiting->unsorted.jobs.count == 0 && g_hash_table_size(waiting->lanes) == 0;
}

const GQueue *waiting_lanes(const struct waiting *waiting)
{
    return &waiting->by_age;
}

bool waiting_has_borrowers(const struct waiting *waiting)
{
    return waiting->borrowing_lanes > 0;
}

bool waiting_has_gangs(const struct waiting *waiting)
{
    return waiting->gang_lanes > 0;
}

double waiting_thinnest_mib(struct waiting *waiting)
{
    if (waiting->lanes_changed <= waiting->by_age.length / LANES_PER_CHANGE)
        return waiting->thinnest_mib;
    waiting->lanes_changed = 0;
    waiting->thinnest_mib = INFINITY;
    for (const GList *link = waiting->by_age.head; link; link = link->next) {
        const struct job_class *class = ((const struct lane *)link->data)->class;
        waiting->thinnest_mib = fmin(waiting->thinnest_mib, shape_mib_per_core(&class->shape));
    }
    return waiting->thinnest_mib;
}

static void unsort(struct waiting *waiting)
{
    while (waiting->by_age.head) {
        const struct lane *lane = waiting->by_age.head->data;
        struct job *job = lane->jobs.items[lane->jobs.count - 1];
        waiting_remove(waiting, job);
        waiting_add(waiting, job);
    }
}

bool waiting_sort(struct waiting *waiting, int *budget, int64_t now_ms)
{
    if (classes_outdated(waiting->classes)) {
        unsort(waiting);
        classes_renew(waiting->classes);
    }
    for (; *budget > 0 && waiting->unsorted.jobs.count > 0; --*budget) {
        struct job *job = heap_first(&waiting->unsorted.jobs);
        waiting_remove(waiting, job);
        struct classad_effort before = *waiting->toll->effort;
        *budget -= steering_rank(waiting->steering, job->ad) / FILES_PER_JOB;
        struct submitter *submitter = accounts_of_job(waiting->accounts, job->ad, now_ms);
        struct job_class *class = classes_of_job(waiting->classes, job->ad, now_ms);
        join(lane_for(waiting, submitter, class, false), job);
        join_circle(waiting, job, now_ms);
        classes_release(waiting->classes, class);
        toll_charge(waiting->toll, job, &before, now_ms);
        *budget -= toll_work_since(waiting->toll, &before);
    }
    return waiting->unsorted.jobs.count == 0;
}

void waiting_destroy(struct waiting *waiting)
{
    if (!waiting)
        return;
    unsort(waiting);
    circles_destroy(waiting->circles);
    g_free(waiting->unsorted.jobs.items);
    g_hash_table_unref(waiting->lanes);
    g_free(waiting);
}
