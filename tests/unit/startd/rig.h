/* rig.h: a startd core on a machine "node" of 8 cores, 16000 MiB, 1000000 KiB of disk and 4000 KiB
 * of swap, under a clock that the test moves. Jobs are attempt 1 of <cluster>.0. */
#pragma once

#include "startd/core/startd.h"

/* A Friday, 15:56 in Greenwich. */
#define RIG_START_MS INT64_C(1798214219000)

struct rig {
    struct classad_context *context;
    struct resource_kinds *kinds;
    struct settings *settings;
    struct startd *core; /* NULL if it refused the configuration */
    struct error err;
    int64_t now_ms;
    GPtrArray *slots;         /* as last advertised */
    struct classad *identity; /* of the job last run, started or recorded */
    char *reason;             /* of the last ENDED */
    int32_t code, subcode;    /* the same */
    int64_t cut_off_ms;       /* as the keeper was last told */
};

struct rig *rig_create(const char *config);
void rig_destroy(struct rig *rig);
DEFINE_OWNED(rig, rig_destroy)

/* Puts a new core in place of the old. */
void rig_restart(struct rig *rig);

/* The negotiator answers MACHINE. */
void rig_welcome(struct rig *rig);

/* One that has met an empty keeper and the negotiator. */
struct rig *rig_in_touch(const char *config);

struct claim_id rig_id(int cluster);

/* A CLAIM, for the caller to clear. `job` is lines of attributes, whose requests are the portion.
 */
struct message rig_offer(struct rig *rig, int cluster, const char *slot, const char *job);
void rig_claim(struct rig *rig, int cluster, const char *slot, const char *job);

/* STOP or FORGET. */
void rig_send(struct rig *rig, enum message_kind kind, int cluster);
void rig_end(struct rig *rig, int cluster, enum claim_outcome outcome);

/* Lets the core work whenever it asks to, until that long after the start. */
void rig_pass_to(struct rig *rig, int64_t elapsed_ms);

/* Empties the outbox, which must read as `story`: "run 1 in slot1_1; STARTED 1; kill 1".
 * A STARTED that names an activity reads as that: "Killing 1". */
#define EXPECT(rig, story)                                                                         \
    do {                                                                                           \
        g_autofree char *told = rig_story(rig);                                                    \
        g_assert_cmpstr(told, ==, story);                                                          \
    } while (0)
char *rig_story(struct rig *rig);

/* Whether an expression is true in an ad. */
bool rig_holds(const struct classad *ad, const char *text);
