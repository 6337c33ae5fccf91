/* journal.h: writes each event to its log exactly once, however often the agent is killed.
 *
 * A state file says which events have been taken. Before a batch is written, the file also gets
 * every append that the batch will make; afterwards those are struck out. An agent that finds
 * appends there completes them. One that finds its disk full stays, to be tried again. Nothing is
 * synced: after a power cut a log may lack its last events, or repeat them. */
#pragma once

#include "classad/ad.h"
#include "common/error.h"
#include "common/notes.h"

struct journal;

/* NULL if the state at `path` cannot be read. Call journal_write() next. */
struct journal *journal_open(const char *path, const struct notes *notes, struct error *err);
void journal_destroy(struct journal *journal);
DEFINE_OWNED(journal, journal_destroy)

/* Takes those of the ads, oldest first, that are new. */
void journal_take(struct journal *journal, const GPtrArray *events);

enum journal_state {
    JOURNAL_WRITTEN,
    JOURNAL_BEHIND, /* some logs wait for room, with their events safe in the state file */
    JOURNAL_FULL,   /* the state file waits for room, or too much does: confirm and fetch nothing */
    JOURNAL_FAILED, /* the state cannot be saved */
};

/* Writes what it can. A log that fails for anything but room loses its events, which is noted. */
enum journal_state journal_write(struct journal *journal, struct error *err);
