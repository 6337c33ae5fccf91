/* witness.h: what truly happens in a drill, much of which no daemon knows. */
#pragma once

#include "negotiator/core/negotiator.h"

/* A job's process on a machine. So that results can be told apart, one that finishes has used as
 * many seconds of CPU as its attempt's number. */
struct run {
    struct claim_id id;
    int machine; /* an index into the setup's */
    const struct classad *job;
    struct resources portion;
    int64_t started_ms;
};

/* One step of the negotiator's core. */
struct step {
    peer_id peer;                  /* 0 if it worked by itself, or has just been made */
    const char *user;              /* for a machine, its name */
    const struct message *message; /* NULL if the peer has left; the core may have taken parts */
    const struct negotiator_outbox *outbox;
};

/* Any function may be NULL. */
struct witness {
    /* A submitter has been told that a cluster of that many jobs is in the queue. */
    void (*acknowledged)(void *arg, int32_t cluster, int count);

    void (*run_began)(void *arg, const struct run *run);
    void (*run_ended)(void *arg, const struct run *run, bool finished);
    void (*result_destroyed)(void *arg, struct claim_id id); /* by a crash, before it was on disk */

    void (*negotiator_began)(void *arg); /* on what was committed, and knowing nothing else */
    void (*stepped)(void *arg, const struct step *step);
    void (*committed)(void *arg, const struct batch *batch);
    void *arg;
};

#define TELL_WITNESS(witness, event, ...)                                                          \
    do {                                                                                           \
        if ((witness)->event)                                                                      \
            (witness)->event((witness)->arg, ##__VA_ARGS__);                                       \
    } while (0)
