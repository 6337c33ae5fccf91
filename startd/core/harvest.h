/* harvest.h: when the data directories are walked, and what the catalogue is told of their files.
 *
 * It is a core of its own beside the startd's. On each connection it lists all files in order, and
 * from then on sends changes; a message at a time, so that claims never queue behind many. A list
 * is `complete`, and so makes the catalogue drop what it leaves out, only if every directory has
 * been read. One that is not is repeated once they have. */
#pragma once

#include "startd/core/shelf.h"

enum {
    HARVEST_REPORT_FILES = 1000,
    HARVEST_FIRST_WALK_WAIT_MS = 30000, /* after which a slow disk no longer holds up the others */
};

struct harvest;

/* `settings` must outlive the result. */
struct harvest *harvest_create(const struct startd_settings *settings, struct notes notes,
                               int64_t now_ms);
void harvest_destroy(struct harvest *harvest);
DEFINE_OWNED(harvest, harvest_destroy)

/* Where the news of a walk goes. A directory is known by its index in the settings. */
struct shelf *harvest_shelf(struct harvest *harvest, guint directory);

/* From when the negotiator has been sent the machine. Only the first call counts. */
void harvest_connected(struct harvest *harvest);
void harvest_disconnected(struct harvest *harvest);

/* Any message from the negotiator. */
void harvest_receive(struct harvest *harvest, const struct message *message, int64_t now_ms);

/* When harvest_work() is next due. Any step, of a shelf too, may change it. */
int64_t harvest_next_work_ms(const struct harvest *harvest);

/* Adds to `walks`, of guint, the directories to walk now. True if it has also made `report` a
 * message to send, which the caller clears. */
bool harvest_work(struct harvest *harvest, int64_t now_ms, GArray *walks, struct message *report);
