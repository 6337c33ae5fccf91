/* show.h: the porter's side of `croft tail`. */
#pragma once

#include "common/transfer/line.h"

/* The paths are relative to the working directory, which they may not leave if it is the sandbox.
 * The job is over when that has been removed. */
struct showing {
    const char *output;
    const char *error;
    const char *sandbox;
};

bool show_tail(const struct showing *showing, const struct channel *line, struct fault *fault);
