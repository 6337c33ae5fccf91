/* kit.h: the directory with all that a worker needs, PROVISION_DIR/workers/NAME.
 *
 *     start       a shell script that becomes `croft worker` on one node
 *     key         the worker's token
 *     config      its size, and whose jobs it takes
 *     site.conf   a copy of PROVISION_<name>_CONFIG
 *
 * The four still work when they are copied together to another place or machine. */
#pragma once

#include "common/resources.h"
#include "tools/provision/core/books.h"

/* What all the kits of one resource have in common. */
struct kit_pattern {
    char *config;
    GBytes *site_config;
    const char *pool; /* borrowed */
    int64_t idle_ms;
};

/* Reads the site's file, once, and finds the resource's likeness from it. So a fault in it is told
 * here, and not by a worker that has queued for a day. The pattern must be cleared even on failure.
 */
bool kit_prepare(struct kit_pattern *pattern, struct resource *resource,
                 const struct host_settings *host, struct classad_context *context,
                 struct resource_kinds *kinds, struct error *err);
void kit_pattern_clear(struct kit_pattern *pattern);

/* The caller frees it. */
char *kit_path(const char *directory, const struct worker *worker);

bool kit_pack(const char *directory, const struct kit_pattern *pattern, const struct worker *worker,
              const char *token, struct error *err);

/* Removes it; but that of a worker that failed, less its key, replaces failed/RESOURCE. */
void kit_discard(const char *directory, const struct worker *worker, const struct notes *notes);
