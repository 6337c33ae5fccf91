/* carry.h: the porter's side of the calls that move files. It works in the sandbox. */
#pragma once

#include "common/transfer/cargo.h"
#include "common/transfer/line.h"

enum load {
    LOAD_ALL,
    LOAD_STREAMS,      /* only the output and error */
    LOAD_INTERMEDIATE, /* of an evicted job: without those, and what is missing is no fault */
};

struct carry {
    const struct cargo *cargo;
    const char *sandbox;
    const char *inventory; /* a file outside it */
    enum load load;        /* for carry_out() */
    int64_t *tally_bytes;  /* is set to what the latest call has moved */
};

/* `arg` is a struct carry. */
bool carry_in(void *arg, const struct channel *line, struct fault *fault);
bool carry_out(void *arg, const struct channel *line, struct fault *fault);
