/* review.h: looking over who is owed room, and having it made.
 *
 * A review follows a pass, so it sees only jobs that could not start. It renews the debts, preempts
 * where that is allowed, musters for gangs, and tells croft-defrag of the rest. It looks at every
 * claim, so it comes no more often than the size of the pool affords; and never if there is nobody
 * to make room. */
#pragma once

#include "negotiator/core/matcher.h"

struct review;

struct review *review_create(struct matcher_setup parts, struct matcher *matcher,
                             const struct notes *notes);
void review_destroy(struct review *review);

int64_t review_due_ms(const struct review *review);

/* These two stand before and after each stretch of matching. */
void review_prepare(struct review *review, int64_t now_ms);
void review_work(struct review *review, int64_t now_ms);

/* The sender becomes the pool's croft-defrag, and these struct hold_order its only holds. */
void review_take_holds(struct review *review, peer_id sender, const GArray *orders, int64_t now_ms);
void review_peer_left(struct review *review, peer_id peer);
