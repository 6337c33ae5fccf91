/* memo.h: what a simulated startd and its keeper say to each other, in place of keeper.proto. */
#pragma once

#include "startd/core/startd.h"

/* A job's file in the keeper's spool. It owns what it points to, which may be NULL. */
struct dossier {
    struct claim_message offer;
    struct classad *identity;
    int64_t unattended_ms;
    int64_t started_ms; /* or NEVER */
    int64_t ended_ms;   /* the same */
    bool finished;      /* it ended by itself */
};

struct dossier dossier_copy(const struct dossier *dossier);
void dossier_clear(struct dossier *dossier);

enum report {
    REPORT_HELD,
    REPORT_READY,
    REPORT_CHANGED,
};

struct memo {
    union {
        enum startd_action_kind order; /* to the keeper */
        enum report report;            /* from it */
    };
    struct dossier job; /* as much as the keeper's protocol carries */
    int64_t since_ms;
};

/* A frame with a copy of the memo. */
GBytes *memo_seal(struct memo memo);

static inline const struct memo *memo_in(GBytes *frame)
{
    return g_bytes_get_data(frame, NULL);
}
