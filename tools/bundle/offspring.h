/* offspring.h: the processes that a bundle starts, and the signals that tell it to stop.
 *
 * Each child gets a session of its own, and whatever it orphans becomes our child. So nothing that
 * it starts can outlive offspring_end(), and a child's `kill 0` harms no other. */
#pragma once

#include <sys/types.h>

#include "common/error.h"
#include "common/words.h"

enum {
    /* A batch system that ends the job may signal our children a moment before us. */
    SIGNAL_LAG_MS = 2000
};

/* Call first. From then on signals wait for offspring_await(). */
void offspring_adopt(void);

struct birth {
    const char *const *argv; /* the program is looked for on the PATH */
    char **environment;      /* NULL for ours */
    int input;               /* descriptors; 0 for /dev/null here, and for our stderr below */
    int output;
    int errors;
    bool outlasts_term; /* it ignores SIGTERM, since it ends with its input */
};

/* The child's pid. On failure 0, with `why` if the caller wants to tell the kinds apart. */
pid_t offspring_start(struct birth birth, GSpawnError *why, struct error *err);

/* Runs a child to its end, and returns its output for the caller to free; NULL on failure.
 * `input` may be NULL. `*status` is as from waitpid(). */
char *offspring_ask(const char *const *argv, const GString *input, int *status, struct error *err);

/* The same, but what it returns is the child's stderr, and its stdout goes to ours. */
char *offspring_hear(const char *const *argv, int *status, struct error *err);

/* Sleeps until a child ends, the monotonic time comes, or a signal asks us to stop. Returns that
 * signal, or else 0. */
int offspring_await(int64_t until_ms);

/* A child that has ended, or 0. */
pid_t offspring_reap(int *status);

/* SIGTERM for all descendants, and SIGKILL for those that stay. Returns when they are gone. */
void offspring_end(void);

/* "exited with status 3" or "was killed by signal 9", of a status from waitpid(). */
struct words offspring_fate(int status);
