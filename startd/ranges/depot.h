/* depot.h: the core that stands between a machine's pilots and the negotiator: it fetches ranges
 * ahead, and gathers results into batches.
 *
 * A pilot sends RANGES whenever it likes, with rising serials; `wanted` adds to what it wanted
 * before. It is sent ranges as there are some, and the last serial whose results are on disk. It
 * keeps later results and sends them again on a new connection, so nothing here has to outlast the
 * startd. */
#pragma once

#include "common/instant.h"
#include "common/message.h"

struct depot;

struct depot_letter {
    bool is_for_pilot; /* else for the negotiator */
    struct message message;
};

struct depot *depot_create(int64_t report_interval_ms);
void depot_destroy(struct depot *depot);

void depot_set_interval(struct depot *depot, int64_t report_interval_ms);

/* Of struct depot_letter; removing one clears it. Every step adds to it; the shell empties it. */
GArray *depot_outbox(struct depot *depot);

int64_t depot_due_ms(const struct depot *depot);
void depot_work(struct depot *depot, int64_t now_ms);

/* Both may take parts of the message. False if the pilot sends more than any would need to. */
bool depot_hear_pilot(struct depot *depot, struct ranges_message *request, int64_t now_ms);
void depot_hear_negotiator(struct depot *depot, struct ranges_message *answer, int64_t now_ms);

void depot_pilot_left(struct depot *depot, struct claim_id id);

/* The first is for after the machine has been announced. */
void depot_connected(struct depot *depot, int64_t now_ms);
void depot_disconnected(struct depot *depot);

/* Passes on the claim's last results, and gives back what was never begun. These letters must leave
 * before the claim's ENDED. */
void depot_claim_ended(struct depot *depot, struct claim_id id);
