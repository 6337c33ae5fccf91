/* network.h: connections that keep their frames in order, take their time, and break.
 *
 * As with TCP, an end learns that the other has gone either from the last thing that arrives, or by
 * itself within CONNECTION_TIMEOUT. Until then it may go on sending, to nobody. */
#pragma once

#include "tools/simulator/faults/agenda.h"

/* The way between two places, and all the connections along it. */
struct cable {
    struct agenda *agenda;
    int64_t delay_ms; /* the longest that a frame takes, unless the cable is cut */
    int64_t timeout_ms;
    int64_t cut_until_ms;
    GQueue connections;
};

static inline bool cable_is_cut(const struct cable *cable)
{
    return cable->agenda->now_ms < cable->cut_until_ms;
}

/* Frames wait for the cable to be mended, unless an end loses patience first. */
void cable_cut(struct cable *cable, int64_t until_ms);

/* Its connections are lost with some of their frames, though new ones can be made at once. */
void cable_jolt(struct cable *cable);

struct end_handlers {
    void (*heard)(void *arg, GBytes *frame);
    void (*lost)(void *arg); /* the end is closed already */
    void *arg;
};

struct end;

/* Returns the first of a new connection's ends. Each must listen before the clock moves. */
struct end *cable_connect(struct cable *cable, struct end **other);
void end_listen(struct end *end, struct end_handlers handlers);

/* Takes over the reference to `frame`. */
void end_send(struct end *end, GBytes *frame);

enum parting {
    PARTING_KILLED,   /* its kernel tells the other end */
    PARTING_VANISHED, /* with its host */
};

/* The last frames that it sent may never arrive. Accepts NULL. */
void end_close(struct end *end, enum parting parting);
