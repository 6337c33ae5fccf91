/* backlog.h: the waiting tasks of a tree: found, put in order, read once, and offered to the
 * chooser.
 *
 * Reading goes in order and a little at a time, so the first tasks start long before the last of
 * many have been read. */
#pragma once

#include "tools/bundle/metaq/flags.h"
#include "tools/bundle/metaq/tree.h"

struct backlog;

/* It borrows all four. */
struct backlog *backlog_create(const struct variables *variables, struct tree *tree,
                               struct chooser *chooser, struct report *report);
void backlog_destroy(struct backlog *backlog);

enum look {
    LOOK_IF_RESTED, /* at folders that have rested for many times as long as their last look took */
    LOOK_NOW,
    LOOK_THOROUGHLY, /* trusts no directory's stamp, and notices tasks that were edited in place */
};

/* False if the command that sorts has failed. */
bool backlog_look(struct backlog *backlog, enum look look, struct error *err);

/* Reads on for a moment, and sets faulty tasks aside. Returns when it has more to do, or NEVER. */
int64_t backlog_read(struct backlog *backlog);

/* A task that has become ours. Its strings are the holder's to free, by claimed_task_clear(). */
struct claimed_task {
    char *origin;
    char *path;
    struct flags flags;
};

void claimed_task_clear(struct claimed_task *task);

/* False if the candidate is not to be had as it was read. Either way it is dealt with. */
bool backlog_claim(struct backlog *backlog, struct candidate *candidate, struct claimed_task *task);

/* Opens the folders that were closed after a theft. False if there were none. */
bool backlog_end_round(struct backlog *backlog);

/* Moves a claimed task to hold/, and reports why. */
void backlog_set_aside(struct backlog *backlog, const struct claimed_task *task,
                       const struct error *fault);

/* Of a candidate, for messages. */
const char *backlog_path(const struct candidate *candidate);

/* Adds the tasks that still wait to the report. */
void backlog_count(const struct backlog *backlog);
