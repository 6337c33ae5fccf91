/* idleness.h: why a core is idle. */
#pragma once

#include "classad/rows.h"

enum idle_cause {
    IDLE_NO_DEMAND,  /* no waiting job wants it */
    IDLE_QUOTA,      /* one does, but a group's cap or a concurrency limit forbids it */
    IDLE_FRAGMENTED, /* one would take the machine, but needs more cores than are free there */
    IDLE_STRANDED,   /* it has cores enough, but too little memory, or of another resource */
    IDLE_HELD,       /* it, or what a job needs with it, is held, draining, or in no slot */
    IDLE_CYCLE,      /* a job could start on it, and waits for the negotiator's next cycle */
    IDLE_LOCALITY,   /* a job could start on it, and waits for a place nearer its data */
    IDLE_CAUSE_COUNT,
};

/* In JSON, and in metrics. */
extern const char *const idle_cause_keys[IDLE_CAUSE_COUNT];

struct negotiator;

struct idle_cores {
    enum idle_cause cause;
    struct slot *slot;
    int64_t cores;
    const struct lane *lane; /* whose jobs want them; NULL for no demand */
};

struct idleness_request {
    const struct classad_rows *rows;
    bool bottomless; /* a waiting job stands for any number, and not just for itself */
    bool has_cycles; /* a job that could start may not have been tried yet */
    void (*hear)(void *arg, const struct idle_cores *idle);
    void *arg;
};

/* Accounts once for each core that is on offer in those rows. */
void idleness_explain(struct negotiator *negotiator, const struct idleness_request *request,
                      int64_t now_ms);

/* The same in steps, for a caller who cannot take long: it hears every lane on one of these causes,
 * and then on the next. Where several apply, the first is the nearest to having been overcome. */
enum {
    IDLE_CAUSES_HEARD = IDLE_CAUSE_COUNT - 1 /* what is left over has no demand */
};
extern const enum idle_cause idle_causes_heard[IDLE_CAUSES_HEARD];

struct inquiry {
    struct negotiator *negotiator;
    const struct idleness_request *request;
    int64_t now_ms;
    struct classad_rows rows; /* slots with cores still to be explained */
    int64_t *unexplained;     /* by row */
};

/* `*explained_cores` counts those that the lane's jobs account for, from 0. */
void inquiry_hear(struct inquiry *inquiry, const struct lane *lane, enum idle_cause cause,
                  int64_t *explained_cores);

/* Whether a cap or a concurrency limit keeps the lane's next job from starting. */
bool lane_is_forbidden(const struct negotiator *negotiator, const struct lane *lane);
