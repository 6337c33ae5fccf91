#include "negotiator/core/tracking.h"

#include "queue/catalogue/catalogue.h"

/* Work is counted in jobs looked at, and in files, each of which costs about as much as 16 jobs. */
enum {
    FILE_WORK = 16,
    STEP_WORK = 8000,
    WORK_PER_PAUSE_MS = 100,
};

/* Both parts only rise. */
static uint64_t version_of(const struct steering *steering)
{
    return catalogue_version(steering->catalogue) + atlas_version(steering->atlas);
}

int64_t tracking_due_ms(const struct tracking *tracking)
{
    if (tracking->in_sweep)
        return 0;
    const struct steering *steering = tracking->steering;
    return steering->is_in_use && version_of(steering) != tracking->version ? tracking->pause_end_ms
                                                                            : NEVER;
}

/* The sweep finds out again whether any job needs the next. */
static void begin_sweep(struct tracking *tracking)
{
    tracking->version = version_of(tracking->steering);
    tracking->steering->is_in_use = false;
    tracking->in_sweep = true;
    tracking->next = (struct job_id){0};
    tracking->work = 0;
}

static bool rank_again(struct tracking *tracking, struct job *job, int64_t now_ms)
{
    tracking->work++;
    if (!job->lane || !job->lane->submitter || !classad_get(job->ad, DATA_FILES_ATTRIBUTE))
        return false;
    OWNED(classad_expr) *before = classad_expr_retain(job_rank(job->ad));
    tracking->work += (int64_t)FILE_WORK * steering_rank(tracking->steering, job->ad);
    if (job_rank(job->ad) == before)
        return false;
    waiting_rank_changed(tracking->waiting, job, now_ms);
    lingering_rank_changed(tracking->lingering, job);
    return true;
}

bool tracking_work(struct tracking *tracking, int64_t now_ms)
{
    if (tracking_due_ms(tracking) > now_ms)
        return false;
    if (!tracking->in_sweep)
        begin_sweep(tracking);
    bool changed = false;
    struct job *job = queue_first_from(tracking->queue, tracking->next);
    for (int64_t limit = tracking->work + STEP_WORK; job && tracking->work < limit;
         job = queue_after(tracking->queue, job->id))
        changed |= rank_again(tracking, job, now_ms);
    tracking->in_sweep = job != NULL;
    if (job)
        tracking->next = job->id;
    tracking->pause_end_ms = now_ms + tracking->work / WORK_PER_PAUSE_MS;
    return changed;
}
