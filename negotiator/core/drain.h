/* drain.h: an order that a machine take no more jobs. drains.h begins and ends them. */
#pragma once

#include "negotiator/core/classes.h"

struct drain {
    char *machine; /* the startd's name */
    enum drain_schedule schedule;
    int64_t since_ms;
    int64_t deadline_ms;        /* or NEVER */
    struct classad_expr *start; /* or NULL */
    char *reason;
    char *residents; /* the claims that it found there, which are not borrowers */
    bool resume;
    peer_id owner;   /* with whose connection it ends; 0 if it is stored */
    bool closing;    /* it lends no more */
    int64_t next_ms; /* when the deadline next calls for something; or NEVER */
};

/* For a slot on a draining machine. */
bool drain_lends_to(const struct slot *slot, const struct job_class *class, int64_t now_ms);

/* Adds Draining, DrainReason and the like to an ad of the machine's. */
void drain_describe(const struct drain *drain, struct classad *ad);
