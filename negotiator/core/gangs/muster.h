/* muster.h: room being gathered for one job on all the nodes that it needs.
 *
 *     node1  ======....bbbb|        =  a job in the way      .  held
 *     node2  ==============|        b  a borrower, which will have ended, or accepts eviction
 *     node3  ..bbbbbbbbbbb.|
 *                          expected
 *
 * A muster holds every one of its slots from the start, and no slot has two holds. So none waits
 * for another, and there is no deadlock. The time that is expected only ever comes nearer, so
 * borrowers cannot put a job off for good. */
#pragma once

#include "negotiator/core/hold.h"

struct muster {
    struct farm *farm;
    struct negotiator_outbox *outbox;
    GPtrArray *holds;
    struct classad_rows rows;
    int64_t expected_ms;
    int64_t began_ms;
    guint clear; /* of its slots, how many have nothing but borrowers in the way */
};

/* The slots must have no holds. */
struct muster *muster_create(struct farm *farm, struct negotiator_outbox *outbox, struct debt *debt,
                             const struct classad_rows *rows, const struct resources *room,
                             int64_t expected_ms, int64_t now_ms);
void muster_destroy(struct muster *muster);

/* Must follow the beginning or the end of a claim on that hold's slot. */
void muster_update(struct hold *hold);

/* Whether it lends to the class although that may not end in time: because the muster waits for a
 * straggler, far longer than such a job will take. It does so only while a job that it found there
 * is in the way, so the delay is one generation of borrowers at most. */
bool muster_lends_on_trust(const struct muster *muster, const struct job_class *class,
                           int64_t now_ms);

/* When the slot will have that room; 0 if it has, or could have by evicting borrowers. The end of a
 * job that declares no duration is guessed as of `guess_ms`; or if that is NEVER, never comes. */
int64_t slot_ready_ms(const struct slot *slot, const struct resources *room, int64_t guess_ms);
