/* crossing.h: one socket's bytes, carried both ways through two files of a shared directory.
 *
 * Each end writes one file and reads the other. A file is a mark, and after it a ring:
 *
 *     | format, written, taken, beat, ended, checksum | ... the last bytes that were written ... |
 *
 * `taken` counts what this end has passed on of the other's bytes, which frees that ring. Files are
 * opened for each look and closed after each write, bytes before their mark, since a network file
 * system promises no more than that an open shows what was closed. Whichever end finds that all has
 * been said, or that the other's mark has stopped changing, removes both files. */
#pragma once

#include <event2/event.h>

#include "common/error.h"

#define CROSSING_SUFFIX ".up" /* of the caller's file, which appears last */

struct crossing;

struct crossing_setup {
    struct event_base *base;
    const char *stem; /* the path of both files, without their suffixes */
    bool is_caller;
    int fd; /* a socket that does not block, which the crossing takes over */
    int64_t silence_limit_ms;
    void (*over)(void *arg, const char *stem); /* its owner must then destroy it */
    void *arg;
};

/* The caller's first step. */
bool crossing_lay(const char *stem, struct error *err);

/* Whether the other end has been taken before. Nobody can take it up again. */
bool crossing_was_answered(const char *stem);

void crossing_remove(const char *stem);

struct crossing *crossing_create(const struct crossing_setup *setup);

/* Closes the socket and removes the files. */
void crossing_destroy(struct crossing *crossing);
