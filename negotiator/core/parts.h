/* parts.h: what a negotiator is made of. Only the files that wire the parts together include this:
 * negotiator.c, requests.c, listing.c, snapshot.c, survey.c, idleness.c and those in why/. */
#pragma once

#include "negotiator/core/calls.h"
#include "negotiator/core/claims.h"
#include "negotiator/core/data_views.h"
#include "negotiator/core/quotas.h"
#include "negotiator/core/review.h"
#include "negotiator/core/tasks/tasks.h"
#include "negotiator/core/toll.h"
#include "negotiator/core/tracking.h"
#include "queue/submission.h"

struct peer {
    peer_id id;
    char *user;
    enum role role;
    struct machine *machine;       /* if it is a startd */
    char *host;                    /* and then the Machine of its slots */
    struct submission *submission; /* if it has begun one */
    int64_t task;                  /* that it is submitting, or 0 */
    char *address;                 /* if it is an agent */
    int64_t written_through;       /* if it is an agent that awaits events */
};

struct negotiator {
    struct negotiator_setup setup;
    struct negotiator_outbox outbox;
    GHashTable *peers;       /* by id */
    GPtrArray *agents;       /* the peers that await events */
    int64_t announced_event; /* the last that they know of */

    struct queue *queue;
    struct toll toll;
    struct farm *farm;
    struct quarantine *quarantine;
    struct groups *groups;
    struct quotas *quotas;
    struct accounts *accounts;
    struct concurrency *concurrency;
    struct classes *classes;
    struct steering steering;
    struct reach_log *reach_log;
    struct meters *meters;
    struct waiting *waiting;
    struct lingering *lingering;
    struct tracking tracking;
    struct debts *debts;
    struct drains *drains;
    struct matcher *matcher;
    struct review *review;
    struct data_views *data_views;
    struct calls *calls;
    struct claims claims;
    struct tasks *tasks;
};

/* In requests.c. A failure is the peer's to hear. */
bool requests_handle(struct negotiator *negotiator, struct peer *peer, struct message *message,
                     int64_t now_ms, struct error *err);
void requests_peer_left(struct negotiator *negotiator, struct peer *peer, int64_t now_ms);
void requests_announce_events(struct negotiator *negotiator);
void requests_tend_catalogue(struct negotiator *negotiator);
