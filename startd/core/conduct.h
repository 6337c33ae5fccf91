/* conduct.h: carrying out the policy's rulings and the leases, and keeping the time for both. */
#pragma once

#include "startd/core/parts.h"

/* Attends to every claim that is due, and works out again when each lease calls for a signal. */
void conduct_review(struct startd *startd, int64_t now_ms);

/* Of a claim that is not over. */
void conduct_started(struct startd *startd, struct claim *claim);
void conduct_measured(struct startd *startd, struct claim *claim, const struct job_usage *usage);
void conduct_evict(struct startd *startd, struct claim *claim, const struct evict_message *evict,
                   int64_t now_ms);

/* Has the policy look again, since the slot no longer says what it did. */
void conduct_slot_changed(struct startd *startd, struct claim *claim, int64_t now_ms);

/* Calls off a retirement that the negotiator asked for. It will ask again if it still wants the
 * room, and after a restart it does not. */
void conduct_cut_off(struct startd *startd, struct claim *claim, int64_t now_ms);

/* Gives the new keeper the orders that may not have reached the last. */
void conduct_resume(struct startd *startd, struct claim *claim, int64_t now_ms);

/* The soft signal, whatever the policy, unless the job has had a signal. */
void conduct_stop(struct startd *startd, struct claim *claim, const char *reason, int64_t now_ms);

/* After the end of a claim that was next due then. */
void conduct_ended(struct startd *startd, int64_t due_ms);
