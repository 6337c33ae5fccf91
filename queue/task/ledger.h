/* ledger.h: a task's units of work, files or events, and who holds each.
 *
 *     ready  <-->  held by one job  -->  done: in no run, but in a product (products.h)
 *       ^               |
 *       +--  failed  <--+
 *
 * Units are kept as runs of neighbours, so a million that nobody has touched are one row. It all
 * lies in the store, and only what jobs hold at present is in memory too.
 *
 * Invariant: a unit is in at most one run. */
#pragma once

#include "queue/task/shelf.h"

enum unit_state {
    UNITS_READY,
    UNITS_HELD,
    UNITS_FAILED,
    UNIT_STATE_COUNT,
};

struct run {
    int64_t first;
    int64_t count;
    int64_t failures; /* of event ranges; a job of files counts its own */
    int64_t holder;   /* 0 unless it is held */
};

static inline int64_t run_end(struct run run)
{
    return run.first + run.count;
}

/* The part of `run` from `from` up to `to`. Its count is 0 if there is none. */
struct run run_within(struct run run, int64_t from, int64_t to);

struct ledger {
    struct overlay *overlay;
    int64_t task;
    int64_t units[UNIT_STATE_COUNT]; /* whoever stores the task stores these too */
    int64_t runs[UNIT_STATE_COUNT];
};

static inline struct task_shelf ledger_shelf(const struct ledger *ledger, enum shelf_kind kind,
                                             uint64_t which)
{
    return (struct task_shelf){ledger->overlay, ledger->task, kind, which};
}

/* The run in that state that has the unit, or else the next. `why` may be NULL; else it becomes the
 * caller's copy of the reason for a failure. */
bool ledger_find(const struct ledger *ledger, enum unit_state state, int64_t unit, struct run *run,
                 char **why);

/* Whether any unit from `from` up to `to` is ready or held. */
bool ledger_is_open_within(const struct ledger *ledger, int64_t from, int64_t to);

/* For units that are in no run. */
void ledger_make_ready(struct ledger *ledger, struct run run);
void ledger_fail(struct ledger *ledger, struct run run, const char *why);

/* Makes up to `most` failed runs ready. True if none is left. */
bool ledger_retry(struct ledger *ledger, int most);

/* Makes every ready run a failed one. */
void ledger_write_off(struct ledger *ledger, const char *why);

/* What one job holds. */
struct holding {
    int64_t holder; /* above 0 */
    GArray *runs;   /* struct run, in the order in which they were taken */
};

int64_t holding_units(const struct holding *holding);

/* Moves units that are all in one ready run to the holding. */
void ledger_hold(struct ledger *ledger, struct holding *holding, int64_t first, int64_t count);

/* The same for units that are in no run. */
void ledger_assign(struct ledger *ledger, struct holding *holding, struct run run);

/* Takes units out of the holding, and leaves them in no run. False, with nothing changed, unless
 * they are all in one of its runs: this is how a result is accepted just once. */
bool ledger_settle(struct ledger *ledger, struct holding *holding, int64_t first, int64_t count,
                   struct run *settled);

/* The same for all that it has. The array of struct run is the caller's, and in order. */
GArray *ledger_settle_all(struct ledger *ledger, struct holding *holding);

GArray *run_array_create(void);

/* Puts the runs in order, and joins those that touch and have failed equally often. */
void run_array_tidy(GArray *runs);
