#include "tools/feed/feeding.h"

#include <inttypes.h>
#include <math.h>

#include "classad/eval.h"
#include "common/config/text.h"
#include "tools/feed/pool_sizes.h"

enum {
    MAX_JOBS_AT_ONCE = 1000,

    /* A submission that fails straight after a listing may have met a restart, but not so often. */
    MAX_FAILED_SUBMISSIONS = 3,
};

struct feeding {
    struct workload *workload;
    const struct sleepers *sleepers;
    double time_scale;
    struct pool_sizes *sizes;
    GHashTable *misfits; /* the base ads already reported */
    int64_t *waiting;    /* in each queue, as the workload believes */
    int64_t submitted;
    int failed_submissions; /* in a row */
    bool pool_is_away;
};

struct feeding *feeding_create(struct workload *workload, const struct sleepers *sleepers,
                               double time_scale, struct error *err)
{
    struct pool_sizes *sizes = pool_sizes_survey(sleepers->session, err);
    if (!sizes)
        return NULL;
    struct feeding *feeding = g_new(struct feeding, 1);
    *feeding = (struct feeding){
        .workload = workload,
        .sleepers = sleepers,
        .time_scale = time_scale,
        .sizes = sizes,
        .misfits = g_hash_table_new(NULL, NULL),
        .waiting = g_new0(int64_t, workload->queue_names->len),
    };
    return feeding;
}

void feeding_destroy(struct feeding *feeding)
{
    if (!feeding)
        return;
    pool_sizes_destroy(feeding->sizes);
    g_hash_table_unref(feeding->misfits);
    g_free(feeding->waiting);
    g_free(feeding);
}

int64_t feeding_submitted(const struct feeding *feeding)
{
    return feeding->submitted;
}

/* A job that was removed, or lost with its submission, is replaced like one that started. */
static bool notice_starts(struct feeding *feeding, int64_t now_ms, struct error *err)
{
    struct workload *workload = feeding->workload;
    g_autoptr(GArray) counts = g_array_new(false, true, sizeof(int64_t));
    g_array_set_size(counts, workload->queue_names->len);
    if (!sleepers_count_waiting(feeding->sleepers, counts, err))
        return false;
    for (int queue = 0; queue < (int)counts->len; queue++) {
        while (feeding->waiting[queue] > g_array_index(counts, int64_t, queue)) {
            feeding->waiting[queue]--;
            workload->methods->left_queue(workload, queue, true, now_ms);
        }
    }
    return true;
}

static const char *queue_name(const struct feeding *feeding, const struct arrival *arrival)
{
    return feeding->workload->queue_names->pdata[arrival->queue];
}

static void drop_misfit(struct feeding *feeding, const struct arrival *arrival, int64_t now_ms)
{
    if (g_hash_table_add(feeding->misfits, classad_base(arrival->ad)))
        text_warn(NOWHERE,
                  "%s: no slot is large enough for its %" PRId64 "-core jobs of %" PRId64
                  " MB, so they are left out",
                  queue_name(feeding, arrival), classad_integer_of(arrival->ad, "RequestCpus", 1),
                  classad_integer_of(arrival->ad, "RequestMemory", 0));
    feeding->workload->methods->left_queue(feeding->workload, arrival->queue, false, now_ms);
}

static void scale_waits(struct classad *job, double time_scale)
{
    for (int level = 0; level < PLACE_COUNT; level++) {
        double wait_s = classad_real_of(job, locality_words[level].wait, 0);
        if (wait_s > 0)
            classad_set_integer(job, locality_words[level].wait, llround(wait_s / time_scale));
    }
}

static bool take_job(struct feeding *feeding, int64_t now_ms, GPtrArray *ads, struct error *err)
{
    struct arrival arrival;
    if (!feeding->workload->methods->take(feeding->workload, now_ms, &arrival, err))
        return false;
    OWNED(classad) *ad = arrival.ad;
    if (pool_sizes_rule_out(feeding->sizes, ad)) {
        drop_misfit(feeding, &arrival, now_ms);
        return true;
    }
    sleepers_dress(&arrival, queue_name(feeding, &arrival),
                   llround((double)arrival.run_ms / feeding->time_scale));
    scale_waits(ad, feeding->time_scale);
    feeding->waiting[arrival.queue]++;
    g_ptr_array_add(ads, classad_retain(ad));
    return true;
}

static bool submit(struct feeding *feeding, const GPtrArray *ads, struct error *err)
{
    if (!sleepers_submit(feeding->sleepers, ads, err))
        return ++feeding->failed_submissions < MAX_FAILED_SUBMISSIONS ||
               error_wrap(err, NOWHERE, "the pool does not take the jobs");
    feeding->failed_submissions = 0;
    feeding->submitted += ads->len;
    return true;
}

bool feeding_top_up(struct feeding *feeding, int64_t now_ms, struct error *err)
{
    bool was_away = feeding->pool_is_away;
    feeding->pool_is_away = !notice_starts(feeding, now_ms, err);
    if (feeding->pool_is_away) {
        if (!was_away)
            text_warn(NOWHERE, "waiting for the negotiator to come back: %s", err->cause);
        return true;
    }
    const struct workload *workload = feeding->workload;
    g_autoptr(GPtrArray) ads = classad_array_create();
    while (ads->len < MAX_JOBS_AT_ONCE && workload->methods->next_ms(workload) <= now_ms)
        if (!take_job(feeding, now_ms, ads, err))
            return false;
    return ads->len == 0 || submit(feeding, ads, err);
}
