/* site.h: a provisioner's core between a make-believe pool and scheduler, for stories to steer. */
#pragma once

#include "tools/provision/core/round.h"

enum {
    MINUTE_MS = 60 * MS_PER_S,
    HOUR_MS = 60 * MINUTE_MS,
};

struct site {
    struct classad_context *context;
    struct resource_kinds *kinds;
    struct settings *settings;
    struct books *books;
    int64_t now_ms;
    GPtrArray *jobs;     /* that wait */
    GPtrArray *slots;    /* in the pool */
    const char *refusal; /* of every submission, or NULL */
    bool is_deaf;        /* the providers' status fails */
    GString *deeds;
};

/* The resources `a` and `b` have nodes of 8 cores and 16,000 MiB; `config` says the rest, and which
 * are in use. `worker_config` is for all their startds. */
struct site *site_create(const char *config, const char *worker_config);
void site_destroy(struct site *site);
DEFINE_OWNED(site, site_destroy)

/* `attributes` are in new syntax, over those of a job of one core that runs anywhere. */
void site_queue(struct site *site, int count, const char *attributes);
void site_clear_queue(struct site *site);

/* Workers go by their number. */
struct worker *site_worker(const struct site *site, int number);

/* Puts nodes like those of the first resource in the pool, each with that many cores in use.
 * `number` may be that of no worker of ours. */
void site_join(struct site *site, int number, int nodes, int used_cpus);
void site_leave(struct site *site, int number, enum worker_report report);

/* Lets that time pass, and runs a round and its shell's part. Returns what was done, as in
 * "-1 x2 +a3:4n/240m": 1 is cancelled, 2 cleared away, and 3 asked of `a`, with 4 nodes for 4
 * hours. */
const char *site_round(struct site *site, int64_t after_ms);
