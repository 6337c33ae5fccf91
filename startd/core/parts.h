/* parts.h: the inside of the core, which startd.c shares with conduct.c. */
#pragma once

#include "startd/core/departure.h"
#include "startd/core/roll.h"

struct startd {
    const struct startd_settings *settings;
    const struct resource_kinds *kinds;
    struct notes notes;
    char *name;
    struct machine_readings readings;
    GPtrArray *slots;
    struct seating *seating; /* or NULL */
    struct roll claims;
    GArray *outbox;
    struct departure departure;

    bool connected;   /* to the negotiator */
    bool informed;    /* a keeper has said what it holds */
    bool keeper_lost; /* since then */
    bool updates_paused;
    int unwelcomed;     /* MACHINE messages, on this connection */
    int64_t cut_off_ms; /* when the leases began to run down; NEVER from WELCOME on */
    int64_t update_ms;  /* when the slots are next advertised */
    int64_t due_ms;     /* no claim is due before this */
};

/* Whether the negotiator has been sent MACHINE on the present connection. */
static inline bool in_touch(const struct startd *startd)
{
    return startd->connected && startd->informed;
}

static inline void emit(struct startd *startd, struct startd_action action)
{
    g_array_append_val(startd->outbox, action);
}

static inline void order(struct startd *startd, enum startd_action_kind kind,
                         const struct claim *claim)
{
    emit(startd, (struct startd_action){.kind = kind, .id = claim->id});
}

/* What cannot be sent now is said again after the next MACHINE. */
static inline void tell(struct startd *startd, struct message message)
{
    if (in_touch(startd))
        emit(startd, (struct startd_action){.kind = STARTD_SEND, .message = message});
    else
        message_clear(&message);
}

static inline void report_start(struct startd *startd, const struct claim *claim)
{
    if (claim->started_ms != NEVER && claim->identity)
        tell(startd, claim_started_message(claim));
}
