/* chores.h: the steps of each kind of change, which catalogue.c gives their turns. */
#pragma once

#include "queue/catalogue/tables.h"

enum {
    STEP_NAMES = 2000 /* where each costs a search */
};

struct chore {
    struct message message;
    char *machine; /* of a HARVEST, in lower case */
    size_t taken;  /* how many of the message's files or names have been dealt with */
    char *next;    /* the name to go on from; NULL until a walk has begun */
    struct catalogue_outcome outcome;
};

/* Each returns true when its work is done. */
bool harvest_step(struct tables *tables, struct chore *chore);
bool unlist_step(struct tables *tables, struct chore *chore);

/* An import is built aside under a number, switched in by one write, and merged:
 *
 *     stage, stage, ... stage and switch in, merge, merge, ...
 *
 * From the switch on, readers lay what is still staged over what they find, and a restart goes on
 * with the merge. Before it, a restart sweeps the staged files away. */
void import_stage(struct tables *tables, const struct import_message *part, uint64_t number);
void import_switch_in(struct tables *tables, const struct import_message *last, uint64_t number,
                      struct progress *progress);
bool import_merge_step(struct tables *tables, struct progress *progress,
                       struct catalogue_outcome *counts);
void import_sweep_step(struct tables *tables, uint64_t number);

/* The stored file as it will be when the merge is over; NULL or without replicas if it is gone. */
struct data_file *import_look_through(struct tables *tables, uint64_t number, const char *name);
