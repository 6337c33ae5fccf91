/* chooser.h: which METAQ task starts next. A core: it is told the time, and touches nothing else.
 *
 * METAQ tasks are placed by the `srun` that they call, so the allocation is one room of two
 * counters, and there is nothing to match. Tasks start in order. The first that does not fit is
 * owed the room: from the running tasks' times follows when that will be free, and a later task
 * starts only if it ends by then, or takes what the first will not need.
 *
 *     4 nodes.  A has 3 until t=60.  B is owed 4, so from t=60.
 *     C wants 1 for 90 and waits.  D wants 1 for 30 and starts.  E wants 1, gives no time, and
 * waits.
 *
 * A choice costs a step for each distinct size and running task, and the logarithm of the rest. */
#pragma once

#include "tools/bundle/report.h"

struct size {
    int64_t nodes;
    int64_t gpus;
};

struct need {
    struct size size;
    int64_t time_ms; /* what must remain; 0 if the task does not say */
};

/* The caller owns it, fills in the first two fields, and leaves the rest zero. */
struct candidate {
    struct need need;
    size_t folder; /* 0 is the most urgent */
    struct lane *lane;
    size_t place;
    uint64_t turn;
};

/* The same, for a task while it runs. */
struct tenant {
    struct need need;
    int64_t start_ms;
    GSequenceIter *place;
};

struct chooser_rules {
    struct size total;
    struct size least; /* tasks outside these two are passed over until chooser_relax() */
    struct size most;
    int64_t most_running;
    int64_t deadline_ms; /* or NEVER */
    size_t folder_count;
};

struct chooser;

/* All folders begin closed. */
struct chooser *chooser_create(struct chooser_rules rules);
void chooser_destroy(struct chooser *chooser);
DEFINE_OWNED(chooser, chooser_destroy)

/* Only the tasks of open folders are considered. */
void chooser_open(struct chooser *chooser, size_t folder, bool is_open);

/* What must be free, and left of the time, for the folder's tasks to begin starting. */
void chooser_set_threshold(struct chooser *chooser, size_t folder, struct need threshold);

/* Puts it last in its folder. It must be withdrawn before it is changed or freed. */
void chooser_offer(struct chooser *chooser, struct candidate *candidate);
void chooser_withdraw(struct chooser *chooser, struct candidate *candidate);

/* Empties a folder, so that its tasks can be offered in a new order. One that is owed stays so. */
void chooser_clear(struct chooser *chooser, size_t folder);

/* The task to start now, or NULL. It is the answer until it is withdrawn. */
struct candidate *chooser_next(struct chooser *chooser, int64_t now_ms);

/* For which room is being kept, or NULL. */
const struct candidate *chooser_owed(const struct chooser *chooser);

void chooser_start(struct chooser *chooser, struct tenant *tenant);
void chooser_end(struct chooser *chooser, struct tenant *tenant);
bool chooser_is_saturated(const struct chooser *chooser);

/* Halves the least size and doubles the most, if they keep out a task that would fit now. */
bool chooser_relax(struct chooser *chooser, int64_t now_ms);

/* Whether such a task of that folder can still run in this allocation, and if not, why. */
enum task_obstacle chooser_obstacle(const struct chooser *chooser, size_t folder, struct need need,
                                    int64_t now_ms);
