/* siting.h: where to muster for the lanes of gangs that are owed room.
 *
 * Each submitter has at most one muster. Lanes choose in the order in which they began to wait for
 * one, and take the block whose nodes will be free soonest. If others' musters are in a lane's way,
 * no later lane may begin one there, so the largest job gets its turn too. */
#pragma once

#include "negotiator/core/debts.h"

/* Follows debts_settle(). */
void siting_review(struct debts *debts, struct classes *classes, int64_t now_ms);
