/* inputs.h: the files that a task's units stand for, and the machines that had them when they were
 * listed. */
#pragma once

#include "common/data_file.h"
#include "queue/task/ledger.h"

enum {
    MAIN_INPUT = 0 /* the secondaries follow; their units are always files */
};

struct input_file {
    struct run units;
    int64_t ordinal; /* among the files */
    int64_t bytes;
    int64_t events; /* one, if nobody has counted them */
    int64_t block;  /* or DATA_UNKNOWN */
    char name[DATA_NAME_LIMIT_BYTES + 1];
};

void inputs_put(const struct ledger *ledger, int input, const struct input_file *file);

/* The file that has the unit. */
bool inputs_file_at(const struct ledger *ledger, int input, int64_t unit, struct input_file *file);

/* Keeps a file back, so that all can be taken in order of their blocks, and otherwise of
 * `sequence`. Taking gives the caller the next after `*block`, or NULL. */
void inputs_set_aside(const struct ledger *ledger, const struct data_file *file, int64_t sequence);
struct data_file *inputs_take_aside(const struct ledger *ledger, int64_t *block, int64_t *sequence);

void inputs_note_local(const struct ledger *ledger, const char *machine, struct run units);

/* Ready units, from `from` on, of a file that is on the machine. Files that have none any more are
 * forgotten on the way, so each is looked at about once. */
bool inputs_next_local(const struct ledger *ledger, const char *machine, int64_t from,
                       struct run *ready);
