/* journal.h: writes each event to its log exactly once, however often the agent is killed.
 *
 * A state file says which events have been taken. Before a batch is written, the file also gets
 * every append that the batch will make; afterwards those are struck out. An agent that finds
 * appends there completes them. Nothing is synced: after a power cut a log may lack its last
 * events, or repeat them. */
#pragma once

#include "classad/ad.h"
#include "common/error.h"
#include "common/notes.h"

struct journal;

/* Completes the batch that was in hand. NULL if the state cannot be kept at `path`. */
struct journal *journal_open(const char *path, const struct notes *notes, struct error *err);
void journal_destroy(struct journal *journal);
DEFINE_OWNED(journal, journal_destroy)

/* Writes those of the ads, oldest first, that are new. A log that cannot be written is only
 * noted. False if the state cannot be saved; the journal is then of no further use. */
bool journal_write(struct journal *journal, const GPtrArray *events, struct error *err);
