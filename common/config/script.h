/* script.h: the statements of configuration and submit files.
 *
 * Assignments go into the macro table as they are met, so a condition, an `include` or a `queue`
 * sees what stands above it. */
#pragma once

#include "common/config/lines.h"
#include "common/config/macros.h"

enum {
    SCRIPT_MAX_DEPTH = 20,      /* of includes and templates within each other */
    SCRIPT_MAX_SOURCES = 20000, /* files, commands and templates in all */
};

/* Start one with its first fields, and the rest zero. */
struct script {
    struct macros *macros;
    const struct remarks *warnings; /* or NULL */

    /* If set, this is a submit file: +X means MY.X, and `queue` is a statement. The function is
     * given what follows that word, and may read further lines. */
    bool (*queue)(void *arg, const char *text, struct lines *lines, struct error *err);
    void *arg;

    int depth;
    int sources;
};

/* Runs the lines to their end. They are the script's to destroy; NULL fails with `err` as it is,
 * placed at `origin`. */
bool script_run(struct script *script, struct lines *lines, struct origin origin,
                struct error *err);
