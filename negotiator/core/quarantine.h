/* quarantine.h: keeps jobs away from a machine on which they all fail at once.
 *
 * Such a machine is always free, and so would take the whole queue. But jobs fail by their own
 * fault too. So a run of quick failures counts only if the same user's same program does well
 * elsewhere, and closes the machine only to that user; it takes two users to close it to all. Never
 * more than a quarter of the farm is affected. A quarantine is written into the slots'
 * Requirements, where matching, holds and preemption all see it. */
#pragma once

#include "negotiator/core/claim.h"

struct quarantine;

struct quarantine *quarantine_create(struct farm *farm, const struct notes *notes);
void quarantine_destroy(struct quarantine *quarantine);

/* Learns from a claim that is ending. */
void quarantine_observe(struct quarantine *quarantine, const struct claim *claim,
                        const struct ended_message *ended, int64_t now_ms);

/* farm_advertise(), with what is held against the machine. */
bool quarantine_advertise(struct quarantine *quarantine, struct machine *machine,
                          struct classad *ad, int64_t now_ms, struct error *err);

int64_t quarantine_due_ms(const struct quarantine *quarantine);

/* True if a machine is to be tried again. */
bool quarantine_work(struct quarantine *quarantine, int64_t now_ms);
