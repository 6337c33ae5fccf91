/* shelf.h: the keys and values of a task's ledger, as docs/storage.md lays them down.
 *
 * A shelf is a run of numbered rows. Whatever stands for a stretch of units is numbered by the last
 * of them, so one search finds the stretch that has a unit or else the next, and taking units off
 * its front leaves its key alone. */
#pragma once

#include "queue/task/overlay.h"

enum shelf_kind {
    SHELF_READY, /* these three as enum unit_state */
    SHELF_HELD,
    SHELF_FAILED,
    SHELF_INPUTS,   /* one for the main input, and one for each secondary */
    SHELF_UNSORTED, /* one for each luminosity block */
    SHELF_LOCAL,    /* one for each machine */
    SHELF_PIECES,   /* one for each merge job, and 0 for those that wait */
    SHELF_RIPE,
    SHELF_OUTPUTS,
    SHELF_GONE,
    SHELF_STRAYS,
    SHELF_JOBS,
    SHELF_STAYS,
    SHELF_RETRACTED,
};

struct task_shelf {
    struct overlay *overlay;
    int64_t task;
    enum shelf_kind kind;
    uint64_t which;
};

/* What has been found. It lasts until the ledgers are next used. */
struct row {
    uint64_t which;
    int64_t number;
    struct span rest; /* of its value: what has not been read yet */
};

/* The first row from that number on. */
bool shelf_first(struct task_shelf shelf, int64_t from, struct row *row);

/* The first row of the first shelf of that kind that has any. */
bool shelf_first_of_kind(struct task_shelf shelf, struct row *row);

/* `value` may be NULL. */
void shelf_put(struct task_shelf shelf, int64_t number, const GString *value);
void shelf_delete(struct task_shelf shelf, int64_t number);

/* Deletes up to `most` rows of any of the task's shelves. True if none is left. */
bool shelves_clear(struct overlay *overlay, int64_t task, int most);

void pack_number(GString *value, int64_t number);
void pack_text(GString *value, const char *text);

/* Past the value's end, these give 0 and "". */
int64_t unpack_number(struct row *row);
const char *unpack_text(struct row *row);
