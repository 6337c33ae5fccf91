/* departure.h: a machine that is in the pool only until a deadline, or until it has no work.
 *
 *     SlotDeadline                                  STARTD_DEADLINE
 *     closes; soft signals ......... hard signals ......... leaves, whatever is unreported
 *
 * To close is to announce the machine again, with no slots. Once that is welcomed no claim can be
 * on its way, so the startd may leave as soon as those that it has are forgotten. */
#pragma once

#include "common/config/settings.h"
#include "common/instant.h"

enum departure_stage {
    DEPARTURE_OPEN,
    DEPARTURE_CLOSED,
    DEPARTURE_KILLING,
    DEPARTURE_GONE,
};

struct departure {
    enum departure_stage stage;
    int64_t ends_ms[DEPARTURE_GONE]; /* of each stage, by the deadline; NEVER without one */
    int64_t patience_ms;             /* without a claim; 0 for no end to it */
    int64_t idle_since_ms;           /* NEVER while there are claims */
};

struct departure departure_plan(const struct startd_settings *settings, int64_t now_ms);

/* When the next stage begins, unless a claim comes or goes. */
int64_t departure_due_ms(const struct departure *departure);
