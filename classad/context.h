/* context.h: the owner of everything that ClassAds share.
 *
 * Strings and expressions are interned in a context: equal ones are stored, and compiled, once,
 * and leave it with their last reference. Objects of two contexts never mix, and a context
 * belongs to one thread at a time. The library has no global state and never reads the clock. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "classad/owned.h"

struct classad_context;

/* Why some text was refused. `line` counts from 1 within the text or file that was given. */
struct classad_error {
    int line;
    char cause[256];
};

/* What functions ask of the world outside. Any of these may be NULL. The first two return a string
 * for the library to g_free(), or NULL for no answer. Without the last, local time is UTC. */
struct classad_host {
    char *(*user_home)(void *arg, const char *user);
    char *(*user_map)(void *arg, const char *map, const char *user);
    int32_t (*utc_offset_s)(void *arg, int64_t unix_s);
    void *arg;
};

/* `seed` decides what random() returns. Destroy a context last; NULL is accepted. */
struct classad_context *classad_context_create(uint32_t seed);
void classad_context_destroy(struct classad_context *context);
DEFINE_OWNED(classad_context, classad_context_destroy)

void classad_context_set_host(struct classad_context *context, struct classad_host host);

/* How many strings and expressions are in use now. */
size_t classad_context_size(struct classad_context *context);

/* Running totals of all the evaluations in a context. Compare two readings to learn about what lay
 * between them. */
struct classad_effort {
    uint64_t steps;             /* as eval.h counts them, and their equivalent in tables */
    uint64_t abandoned;         /* calls of classad_eval() that passed a limit */
    uint64_t abandoned_queries; /* see classad_table_limit() */
    uint64_t unsteady_reads;    /* of the clock, of chance or of the host: see enum classad_trait */
};
const struct classad_effort *classad_context_effort(const struct classad_context *context);

/* Fills in `err` and returns false. */
bool classad_fail(struct classad_error *err, int line, const char *format, ...) G_GNUC_PRINTF(3, 4);
