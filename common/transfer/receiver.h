/* receiver.h: the end of a line that takes files, checks them and puts them in place. */
#pragma once

#include "common/transfer/staging.h"

struct receiver {
    const struct channel *line;
    const char *tag; /* as for staging_create() */
    bool durable;
    int64_t *tally_bytes; /* grows by the contents of the files; may be NULL */

    /* Names go beneath `directory`; or if that is NULL, where `cargo` has its outputs go. */
    const char *directory;
    const struct cargo *cargo;

    /* Each may be NULL. They have their say just before the files are put in place, and after. */
    bool (*confirm)(void *arg, struct fault *fault);
    bool (*conclude)(void *arg, struct fault *fault);
    void *arg;
};

/* Up to the sender's end, which it answers. False if either end had a fault. After the sender's,
 * the whole files are in place all the same, and `conclude` has not been called. */
bool receiver_run(const struct receiver *receiver, struct fault *fault);

/* In place of that: tells the sender of the fault, and takes nothing. */
void receiver_decline(const struct channel *line, const struct fault *fault);
