/* pulse.h: how the nodes of one allocation learn that none of them has work any more.
 *
 * They share a file, which any that has work touches. The others only see whether it has changed,
 * so their clocks need not agree. */
#pragma once

#include <time.h>

#include "common/error.h"

struct pulse {
    const char *path;
    int64_t idle_ms;
    struct timespec seen; /* the file's time at the last look */
    int64_t beat_ms;      /* when there last was a sign of work */
};

/* A node that arrives counts as work, so that the early ones wait for the late. Borrows `path`. */
bool pulse_join(struct pulse *pulse, const char *path, int64_t idle_ms, struct error *err);

/* How often to call the next. */
int64_t pulse_interval_ms(const struct pulse *pulse);

/* `has_worked` is whether this node has had a job since the last call. False once no node has had
 * one for the idle time. */
bool pulse_goes_on(struct pulse *pulse, bool has_worked);
