/* heirs.h: room that has been gathered once passes whole from one large job to the next. */
#pragma once

#include "negotiator/core/shares.h"

/* For a job that has ended by itself, once it is no longer charged. Its room becomes owed to its
 * submitter's next job of that size, or else to another's in the group, if their share covers it
 * and no smaller job in a pooled share has the next turn. */
void heirs_bequeath(struct debts *debts, const struct turns *turns, const struct claim *claim,
                    int64_t now_ms);
