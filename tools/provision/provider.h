/* provider.h: a resource's three programs. docs/provisioning.md has their contract. */
#pragma once

#include "tools/provision/core/books.h"

struct provider {
    char *path; /* of the directory that has them */
    struct resource *resource;
    const char *directory; /* PROVISION_DIR; borrowed, as is the next */
    const char *pool;      /* what workers dial */
    int64_t time_limit_ms;
};

/* The directory of the three programs, which the caller frees. NULL if any is missing. */
char *provider_find(const struct named_text *knob, struct error *err);

/* Sets the worker's id, if the program prints one. */
bool provider_submit(const struct provider *provider, struct worker *worker, struct error *err);

bool provider_cancel(const struct provider *provider, const struct worker *worker,
                     struct error *err);

/* Fills in the resource's free nodes, and the reports of its workers. After a failure these are not
 * to be trusted. */
bool provider_report(const struct provider *provider, const struct books *books, struct error *err);
