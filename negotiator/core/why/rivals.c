/* rivals.c: the waiting jobs that want the same machines, and whose turn comes first. */
#include <inttypes.h>

#include "negotiator/core/why/inquest.h"

/* Beyond so many, a lane that has not been looked into is taken to want the same machines. */
enum {
    LANES_LOOKED_INTO = 256
};

struct rivals {
    int64_t own_jobs;
    int64_t top_priority; /* of those */
    int64_t other_jobs;
    GHashTable *submitters;
    struct standing first; /* of those others */
};

static bool competes(const struct inquest *inquest, const struct lane *lane, bool may_look)
{
    struct negotiator *negotiator = inquest->negotiator;
    if (lane == inquest->job->lane)
        return true;
    if (lane_is_forbidden(negotiator, lane))
        return false;
    if (!may_look)
        return !lane->class->homeless;
    return classad_rows_overlap(classes_homes(negotiator->classes, lane->class, inquest->now_ms),
                                inquest->homes);
}

static void count_lane(const struct inquest *inquest, const struct lane *lane,
                       const struct standing *ours, struct rivals *rivals)
{
    if (lane->submitter == inquest->submitter) {
        const struct job *first = heap_first(&lane->jobs);
        rivals->own_jobs += (int64_t)heap_count_before(&lane->jobs, inquest->job, SIZE_MAX);
        rivals->top_priority = MAX(rivals->top_priority, first->priority);
        return;
    }
    struct standing theirs =
        turns_standing(matcher_turns(inquest->negotiator->matcher), lane, inquest->now_ms);
    if (!standing_before(&theirs, ours))
        return;
    rivals->other_jobs += lane->jobs.count;
    g_hash_table_add(rivals->submitters, lane->submitter);
    if (!rivals->first.lane || standing_before(&theirs, &rivals->first))
        rivals->first = theirs;
}

static void tell_of_others(const struct inquest *inquest, const struct rivals *rivals)
{
    struct submitter *ours = inquest->submitter, *theirs = rivals->first.lane->submitter;
    const struct accounts *accounts = inquest->negotiator->accounts;
    GPtrArray *details = inquest->answer->details;
    answer_add(details, "Ahead of it: %s of %s whose turn comes first.",
               count_words(rivals->other_jobs, "job").text,
               count_words(g_hash_table_size(rivals->submitters), "other submitter").text);
    if (theirs->group != ours->group)
        answer_add(
            details,
            "  Next is group %s, which uses %g and has a quota of %g; %s uses %g and has %g.",
            theirs->group->label, theirs->group->usage.weight, theirs->group->quota,
            ours->group->label, ours->group->usage.weight, ours->group->quota);
    else
        answer_add(details, "  Next is %s, who uses %g at priority %.0f; %s uses %g at %.0f.",
                   theirs->name, theirs->usage.weight,
                   accounts_effective_priority(accounts, theirs, inquest->now_ms), ours->name,
                   ours->usage.weight,
                   accounts_effective_priority(accounts, ours, inquest->now_ms));
}

bool inquest_rivals(const struct inquest *inquest, bool may_propose)
{
    const struct negotiator *negotiator = inquest->negotiator;
    const struct lane *own_lane = inquest->job->lane;
    if (!own_lane || !own_lane->submitter)
        return false;
    g_autoptr(GHashTable) submitters = g_hash_table_new(NULL, NULL);
    struct rivals rivals = {.top_priority = inquest->job->priority, .submitters = submitters};
    struct standing ours =
        turns_standing(matcher_turns(negotiator->matcher), own_lane, inquest->now_ms);
    int passed = 0;
    for (const GList *link = waiting_lanes(negotiator->waiting)->head; link; link = link->next)
        if (competes(inquest, link->data, passed++ < LANES_LOOKED_INTO))
            count_lane(inquest, link->data, &ours, &rivals);

    struct answer *answer = inquest->answer;
    classad_set_integer(answer->ad, "JobsAhead", rivals.own_jobs + rivals.other_jobs);
    if (rivals.other_jobs > 0)
        tell_of_others(inquest, &rivals);
    if (rivals.own_jobs > 0)
        answer_add(answer->details, "Ahead of it: %s of %s's own.",
                   count_words(rivals.own_jobs, "job").text, inquest->submitter->name);
    if (!may_propose || rivals.own_jobs == 0 || rivals.top_priority == INT32_MAX)
        return false;
    answer_add(answer->proposals, "raise its priority to %" PRId64, rivals.top_priority + 1);
    classad_set_integer(answer->job_changes, "JobPrio", rivals.top_priority + 1);
    answer_foresee(answer, "It then has %s's next turn.", inquest->submitter->name);
    return true;
}
