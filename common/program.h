/* program.h: runs one of a site's programs, and waits for what it prints. */
#pragma once

#include "common/error.h"

struct program {
    char **words;       /* the first is its path */
    char **environment; /* NULL for this process's */
    int64_t time_limit_ms;
    const char *limit_knob; /* for the complaint that it is late */
};

/* Its output, which is the caller's. NULL if it fails or is late, with the last line of its stderr
 * in the cause. Either way, nothing is left of its process group. */
GBytes *program_run(const struct program *program, const char *input, struct error *err);
