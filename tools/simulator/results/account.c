#include "tools/simulator/results/account.h"

#include <math.h>

void account_start(struct account *account, const struct simulated_job *job)
{
    account->counts.started++;
    histogram_add(&account->waits, whole_seconds(job->started_ms - job->queued_ms));
}

void account_settle(struct account *account, const struct simulated_job *job, enum job_fate fate,
                    int64_t now_ms)
{
    struct cohort *counts = &account->counts;
    if (fate_ends_stay(fate)) {
        counts->core_s += (double)stay_core_s(job, now_ms);
        account->weight_s += job->weight * (double)whole_seconds(now_ms - job->started_ms);
    }
    switch (fate) {
    case FATE_COMPLETED:
        counts->completed++;
        break;
    case FATE_EVICTED:
        counts->evictions++;
        counts->lost_core_s += (double)(stay_core_s(job, now_ms) - job->saved_core_s);
        break;
    case FATE_HELD:
        counts->held++;
        counts->lost_core_s += (double)stay_core_s(job, now_ms);
        break;
    case FATE_ABANDONED:
        counts->abandoned++;
        counts->lost_core_s += (double)stay_core_s(job, now_ms);
        break;
    case FATE_DROPPED:
        counts->dropped++;
        break;
    case FATE_MISFIT:
        counts->misfits++;
        break;
    case FATE_WAITING:
        counts->waiting_at_end++;
        histogram_add(&account->waits, whole_seconds(now_ms - job->queued_ms));
        break;
    case FATE_RUNNING:
        break;
    }
}

struct cohort account_cohort(const struct account *account, char *name, double farm_weight_s,
                             struct drought drought)
{
    struct cohort cohort = account->counts;
    cohort.name = name;
    cohort.share = farm_weight_s > 0 ? account->weight_s / farm_weight_s : 0;
    cohort.quota_share = NAN;
    cohort.waits = histogram_waits(&account->waits);
    cohort.starved = drought.starved;
    cohort.drought_s = (double)drought.length_s;
    cohort.drought_from_s = (double)drought.from_s;
    return cohort;
}

void account_clear(struct account *account)
{
    histogram_clear(&account->waits);
}
