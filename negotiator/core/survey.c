#include "negotiator/core/survey.h"

#include "negotiator/core/gangs/blocks.h"
#include "negotiator/core/gangs/gang.h"
#include "negotiator/core/parts.h"

static bool fits_some_slot(const struct farm *farm, const struct shape *shape)
{
    CLASSAD_ROWS_EACH(row, &farm->advertised) {
        const struct slot *slot = farm->by_row->pdata[row];
        if (resources_shortfall(&shape->per_node, &slot->total) < 0)
            return true;
    }
    return false;
}

struct admission survey_admit(struct negotiator *negotiator, struct job_id id, struct classad *ad,
                              int64_t now_ms)
{
    struct job *job = queue_insert(negotiator->queue, id, ad);
    claims_follow_status(&negotiator->claims, job);
    waiting_sort(negotiator->waiting, &(int){INT_MAX}, now_ms);

    struct job_class *class = job->lane->class;
    struct admission admission = {job->lane->submitter->group->index, class->shape,
                                  .has_policy = job->has_policy,
                                  .time_matters = class->changes_unseen || job->has_policy};
    classes_homes(negotiator->classes, class, now_ms);
    if (!class->homeless)
        return admission;
    bool has_too_many_nodes =
        class->shape.nodes > 1 &&
        blocks_most_machines(negotiator->farm, &negotiator->farm->advertised) < class->shape.nodes;
    bool may_change =
        !has_too_many_nodes && (class->changes_unseen || farm_clocks_are_read(negotiator->farm));
    admission.misfit = !may_change || !fits_some_slot(negotiator->farm, &class->shape);
    if (admission.misfit) {
        waiting_remove(negotiator->waiting, job);
        queue_retire(negotiator->queue, job);
    }
    return admission;
}

bool survey_clocks_are_read(const struct negotiator *negotiator)
{
    return farm_clocks_are_read(negotiator->farm);
}

void survey_give_up_on(struct negotiator *negotiator, struct job_id id)
{
    queue_exempt(negotiator->queue, queue_find(negotiator->queue, id));
}

bool survey_job_is_queued(const struct negotiator *negotiator, struct job_id id)
{
    return queue_find(negotiator->queue, id) != NULL;
}

bool survey_job_is_claimed(const struct negotiator *negotiator, struct job_id id)
{
    const struct job *job = queue_find(negotiator->queue, id);
    return job && job->claim;
}

GArray *survey_dropped_jobs(struct negotiator *negotiator)
{
    return negotiator->queue->dropped;
}

int survey_claim_group(const struct negotiator *negotiator, struct job_id id)
{
    return queue_find(negotiator->queue, id)->claim->submitter->group->index;
}

double survey_claim_weight(const struct negotiator *negotiator, struct job_id id)
{
    const struct claim *claim = queue_find(negotiator->queue, id)->claim;
    return claim->weight * claim_node_count(claim);
}

bool survey_claim_reach(const struct negotiator *negotiator, struct job_id id, struct reach *reach)
{
    const struct job *job = queue_find(negotiator->queue, id);
    return steering_reach(&negotiator->steering, job->ad, job->claim->slot, job->claim->since_ms,
                          reach);
}

static void count_cores(void *cores, const struct idle_cores *idle)
{
    ((int64_t *)cores)[idle->cause] += idle->cores;
}

void survey_idle_cores(struct negotiator *negotiator, bool bottomless, int64_t now_ms,
                       int64_t cores[IDLE_CAUSE_COUNT])
{
    const struct farm *farm = negotiator->farm;
    if (farm->open_cores == 0 || waiting_is_empty(negotiator->waiting)) {
        cores[IDLE_NO_DEMAND] += farm->open_cores;
        return;
    }
    bool has_cycles = negotiator->setup.settings->negotiator.mode == MODE_CYCLE;
    struct idleness_request request = {&farm->open, bottomless, has_cycles, count_cores, cores};
    idleness_explain(negotiator, &request, now_ms);
}
