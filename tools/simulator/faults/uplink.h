/* uplink.h: a process's connection to the negotiator, dialled again as common/net/link.h does. */
#pragma once

#include "tools/simulator/faults/central.h"

/* Where a process is. */
struct seat {
    struct scene *scene;
    struct central *central;
    struct cable *cable;
};

/* Each may close the uplink, and free it. */
struct uplink_handlers {
    void (*up)(void *arg);
    void (*heard)(void *arg, struct message *message);
    void (*down)(void *arg); /* or NULL */
    void *arg;
};

/* Give it the first four and leave the rest zero. It must not move while it is open. */
struct uplink {
    struct seat seat;
    const char *user;
    enum role role;
    struct uplink_handlers handlers;

    struct end *end; /* NULL while it is down */
    struct alarm dial;
    int64_t pause_ms;
};

void uplink_open(struct uplink *uplink);

/* Does nothing if it is closed. No handler is called. */
void uplink_close(struct uplink *uplink, enum parting parting);

/* While it is down, the message is lost. */
void uplink_send(const struct uplink *uplink, const struct message *message);

/* The same, and clears the message. */
void uplink_post(const struct uplink *uplink, struct message message);
