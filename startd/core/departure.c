#include "startd/core/departure.h"

enum {
    LEAD_SHARE = 4,               /* a short stay gives up at most this part of itself */
    REPORTING_MS = 10 * MS_PER_S, /* from the hard signal until the negotiator has heard */
};

struct departure departure_plan(const struct startd_settings *settings, int64_t now_ms)
{
    struct departure departure = {
        .ends_ms = {NEVER, NEVER, NEVER},
        .patience_ms = settings->noclaim_shutdown_ms,
        .idle_since_ms = now_ms,
    };
    if (settings->deadline_s == 0)
        return departure;
    int64_t deadline_ms = settings->deadline_s * MS_PER_S;
    int64_t lead_ms = MIN(settings->deadline_lead_ms, MAX(deadline_ms - now_ms, 0) / LEAD_SHARE);
    departure.ends_ms[DEPARTURE_OPEN] = whole_seconds(deadline_ms - lead_ms) * MS_PER_S;
    departure.ends_ms[DEPARTURE_CLOSED] = deadline_ms - MIN(lead_ms / 2, REPORTING_MS);
    departure.ends_ms[DEPARTURE_KILLING] = deadline_ms;
    return departure;
}

int64_t departure_due_ms(const struct departure *departure)
{
    if (departure->stage == DEPARTURE_GONE)
        return NEVER;
    int64_t end_ms = departure->ends_ms[departure->stage];
    bool is_bored = departure->stage == DEPARTURE_OPEN && departure->patience_ms > 0 &&
                    departure->idle_since_ms != NEVER;
    return is_bored ? MIN(end_ms, departure->idle_since_ms + departure->patience_ms) : end_ms;
}
