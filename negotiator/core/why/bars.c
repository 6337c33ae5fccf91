/* bars.c: what forbids a job to start even where there is room for it. */
#include <math.h>

#include "negotiator/core/why/inquest.h"

/* What a limit must have left for the job to be sure of its part. */
static double wanted_with_rivals(const struct inquest *inquest, const struct concurrency_lack *lack)
{
    double wanted = lack->amount;
    const GQueue *lanes = waiting_lanes(inquest->negotiator->waiting);
    for (const GList *link = lanes->head; link; link = link->next) {
        const struct lane *lane = link->data;
        double each = concurrency_amount(lane->class->limits, lack->name);
        if (each > 0 && lane->submitter == inquest->submitter)
            wanted += each * (double)heap_count_before(&lane->jobs, inquest->job, SIZE_MAX);
        else
            wanted += each * lane->jobs.count;
    }
    return wanted;
}

static void tell_lack(const struct inquest *inquest, const struct concurrency_lack *lack)
{
    struct answer *answer = inquest->answer;
    if (lack->amount > lack->limit) {
        answer_reason(answer, "beyond_limit", "asks for more than a concurrency limit allows");
        answer_add(answer->details, "It needs %g of %s, whose limit is %g.", lack->amount,
                   lack->name, lack->limit);
    } else {
        answer_reason(answer, "limit", "waits for a concurrency limit");
        answer_add(answer->details,
                   "It needs %g of %s, and running jobs have %g of the %g that there are.",
                   lack->amount, lack->name, lack->in_use, lack->limit);
        answer_foresee(answer, "Otherwise it waits for one of those jobs to end.");
    }
    g_autofree char *knob = concurrency_knob(lack->name);
    double enough = ceil(lack->in_use + wanted_with_rivals(inquest, lack));
    answer_add(answer->proposals, "have an administrator raise %s to %.0f", knob, enough);
    answer_add(answer->settings, "%s = %.0f", knob, enough);
}

static bool is_limited(const struct inquest *inquest, bool for_ever)
{
    g_autoptr(GArray) lacks =
        concurrency_lacks(inquest->negotiator->concurrency, inquest->class->limits);
    bool is = false;
    for (guint i = 0; i < lacks->len; i++) {
        const struct concurrency_lack *lack = &g_array_index(lacks, struct concurrency_lack, i);
        if (for_ever && lack->amount <= lack->limit)
            continue;
        tell_lack(inquest, lack);
        is = true;
    }
    return is;
}

static void tell_cap(const struct inquest *inquest, const struct group *group)
{
    struct answer *answer = inquest->answer;
    const char *name = group->settings->name;
    if (inquest->class->weight > group->subtree_quota + WEIGHT_TOLERANCE) {
        answer_reason(answer, "beyond_quota", "is larger than its group's quota");
        answer_add(answer->details,
                   "It counts for %g, and %s has a quota of %g and takes no surplus.",
                   inquest->class->weight, name, group->subtree_quota);
    } else {
        answer_reason(answer, "quota", "waits because its group is at its quota");
        answer_add(answer->details,
                   "%s uses %g of its quota of %g and takes no surplus, and the job counts for %g.",
                   name, group->subtree_usage.weight, group->subtree_quota, inquest->class->weight);
        answer_foresee(answer, "Otherwise it waits for the group's own jobs to end.");
    }
    answer_add(answer->proposals, "have an administrator let %s take surplus", name);
    answer_add(answer->commands, "croft quota surplus %s yes", shell_phrase(name).text);
    answer_add(answer->settings, "GROUP_ACCEPT_SURPLUS_%s = true", name);
}

static bool is_capped(const struct inquest *inquest, bool for_ever)
{
    const struct group *group = inquest->submitter->group;
    bool is = false;
    for (group = group->settings->autoregroup ? NULL : group; group; group = group->parent) {
        double left = group->subtree_quota - (for_ever ? 0 : group->subtree_usage.weight);
        if (group->settings->accept_surplus || inquest->class->weight <= left + WEIGHT_TOLERANCE)
            continue;
        tell_cap(inquest, group);
        is = true;
    }
    return is;
}

static bool is_promised_away(const struct inquest *inquest)
{
    const struct lane *lane = inquest->job->lane;
    if (!lane || !lane->submitter || lane_debt(lane) ||
        !lane_is_forbidden(inquest->negotiator, lane))
        return false;
    answer_reason(inquest->answer, "promised", "waits while a larger job gathers its share");
    answer_add(inquest->answer->details, "What is left of its quota or concurrency limit is kept "
                                         "for a larger job, which has waited longer.");
    answer_foresee(inquest->answer, "Nothing need change: it can start once that job has.");
    return true;
}

bool inquest_bars(const struct inquest *inquest, bool for_ever)
{
    struct negotiator *negotiator = inquest->negotiator;
    groups_allocate(negotiator->groups, negotiator->farm->weight.weight);
    debts_suspend_promises(negotiator->debts, true);
    bool limited = is_limited(inquest, for_ever), capped = is_capped(inquest, for_ever);
    debts_suspend_promises(negotiator->debts, false);
    return limited || capped || (!for_ever && is_promised_away(inquest));
}
