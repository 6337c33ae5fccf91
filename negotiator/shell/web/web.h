/* web.h: the live view: a dashboard, a JSON API and metrics, all of one overview of the pool.
 *
 * Nothing is gathered unless somebody asks, and all who ask share one overview. The work is done in
 * short turns with longer rests between them, so matching goes on whatever is asked, and however
 * often. docs/web.md has the rest. */
#pragma once

#include "common/daemon/daemon.h"
#include "negotiator/core/negotiator.h"

struct web;

struct web_setup {
    struct daemon *daemon;
    struct negotiator *const *core;     /* the present one */
    bool (*is_whole)(void *arg);        /* false while machines rejoin after a reconfiguration */
    uint64_t (*finish_step)(void *arg); /* must follow work on the core */
    void *arg;
};

/* It listens only if the settings say so. NULL if it cannot. */
struct web *web_create(struct web_setup setup, struct error *err);
void web_destroy(struct web *web);

/* Whether it could listen where those settings say. */
bool web_check(const struct web *web, const struct settings *proposed, struct error *err);

/* Call when the daemon's settings and the core have been replaced. */
void web_renew(struct web *web);
