/* shares.h: what each submitter would have if room could be poured like water.
 *
 * The pool is divided among groups as if every job that has a home could start, and a group's part
 * among its submitters by priority. Submitters whose next jobs are larger than their whole shares
 * pool them, and take turns. What is left of that buys one job more, but only for a submitter whose
 * past use is less than its share, so that it comes out even over time. */
#pragma once

#include "negotiator/core/debts.h"
#include "negotiator/core/turns.h"

struct share_sources {
    struct groups *groups;
    struct classes *classes;
    const struct waiting *waiting;
    struct debts *debts;
    const struct turns *turns;
};

/* Sets every group's allocation and every active submitter's shares. Not during a pass. */
void shares_find(const struct share_sources *sources, int64_t now_ms);

/* No room would let it start: no machine suits it, or a concurrency limit is reached. */
bool lane_is_hopeless(const struct share_sources *sources, const struct lane *lane);

bool lane_exceeds_share(const struct lane *lane);
bool submitter_runs_one_as_large(const struct submitter *submitter, const struct shape *shape);

/* For one in its group's list of those that wait. */
bool submitter_is_in_pool(const struct submitter *submitter);

/* Whether its past use is less than its share. */
bool submitter_has_saved(const struct submitter *submitter);

/* Less what is spent already on jobs as large as `least`; if that is NULL, as each one's next. */
double group_pooled_share(const struct group *group, const struct shape *least);
bool pooled_share_affords(double pooled, const struct lane *lane);
