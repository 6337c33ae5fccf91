/* farm.h: the machines, their slots, and what is left of each.
 *
 * Invariant: unless it is `stale`, a slot's ad and row show its total less its claims; and the slot
 * is in `open` exactly if it is advertised, not resting, and has a core to give that no hold or
 * drain keeps back. A slot that is no longer advertised stays, out of sight, for as long as it has
 * claims. */
#pragma once

#include "classad/table.h"
#include "common/slot_ad.h"
#include "negotiator/core/groups.h"
#include "negotiator/core/negotiator.h"

struct toll;

enum {
    FARM_RECENT_CHANGES = 1 << 14
};

struct machine {
    char *name;
    peer_id peer; /* 0 while it is away */
    peer_id latest_peer;
    int64_t away_since_ms;
    GPtrArray *slots;
    struct drain *drain; /* drains.c's, or NULL */
};

struct slot {
    struct machine *machine;
    char *name;
    size_t row;
    struct classad
        *ad; /* on the advertised ad as its base; NULL if withdrawn. See farm_slot_ad() */
    bool partitionable;
    bool rounds_like_sample;
    bool has_mixed_gpus;
    int64_t deadline_ms, gone_ms; /* as slot_ad.h has them, or NEVER */
    int64_t foreign_claims;       /* those that a dump counts in its NumDynamicSlots */
    struct resources total;
    struct resources used;
    struct resources kept; /* from ordinary jobs, as it comes free */
    int64_t open_cores;    /* those that are free and not kept, if the slot is open */
    int64_t held_cores;    /* those that are free and kept for a hold, unless it is mustering */
    bool has_preferences;  /* its Rank can tell jobs apart */
    bool is_mustering;     /* its hold is one of several for a job, and not croft-defrag's */
    struct hold *hold;     /* holds.c's, or NULL */
    double weight;         /* of the whole slot */
    GQueue claims;         /* claims.c's */
};

struct farm {
    struct classad_context *context;
    struct resource_kinds *kinds;
    const struct settings *settings;
    struct classad_table *table;
    struct toll *toll;  /* for whoever evaluates jobs against the slots */
    GTree *machines;    /* by name */
    GPtrArray *by_row;  /* slots; NULL for a spare row */
    GArray *spare_rows; /* size_t */
    struct classad_rows open;
    int64_t open_cores;
    struct classad_rows kept; /* those with a core that would be open, were it not kept back */
    int64_t held_cores;       /* other than by musters */
    int64_t musters;
    int64_t inviting_drains; /* those with an expression for the jobs that may run meanwhile */
    struct classad_rows resting;
    struct classad_rows stale;
    int64_t cores;
    int64_t claim_count;
    struct mean_run typical_run; /* of all jobs that declare no duration */
    int64_t slots_with_preferences;
    bool has_had_mixed_gpus;
    struct tally weight;    /* of the whole pool */
    uint64_t version;       /* rises with every change that a job could see */
    struct classad *sample; /* the first slot ever seen */
    GPtrArray *sizes;       /* the first few that differ in size and price by more than cores */
    struct classad_expr *cores_only, *own_rank, *depth_first; /* the default price and ranks */
    GString *heeded_text;         /* " && (expr)" for each that farm_heed() found news in */
    struct classad *heeded_names; /* a set */
    struct classad_memo pre_job_rank, post_job_rank;

    /* The same rows as they are when empty, brought up to date only when somebody asks. */
    struct classad_table *emptied;
    struct classad_rows advertised;
    struct classad_rows unseen; /* by `emptied`, since they were last advertised or withdrawn */
    uint64_t roster_version;    /* rises with each of those */

    struct classad_rows unmapped;  /* the same, by atlas.c */
    struct classad_rows unblocked; /* and by `blocks` */
    struct blocks *blocks;

    /* In a ring, the row that ended each `version`; or any row, where no slot's room changed. */
    uint32_t changed_rows[FARM_RECENT_CHANGES];
};

struct farm *farm_create(const struct negotiator_setup *setup, struct toll *toll);
void farm_destroy(struct farm *farm);

/* Each adds one that is not there yet: a machine that is away, a slot that is withdrawn. */
struct machine *farm_machine(struct farm *farm, const char *name, int64_t now_ms);
struct slot *farm_slot(struct farm *farm, struct machine *machine, const char *name);

/* Whether NEGOTIATOR_SLOT_CONSTRAINT lets the slot be part of the pool. */
bool farm_wants(const struct farm *farm, const struct classad *ad, int64_t now_ms);

/* Adds or replaces the slot that `ad` names, or withdraws it if it is not wanted. */
bool farm_advertise(struct farm *farm, struct machine *machine, struct classad *ad, int64_t now_ms,
                    struct error *err);
void farm_withdraw(struct farm *farm, struct slot *slot);

/* Frees the machine's slots that are withdrawn and empty, and then the machine itself if it is away
 * and has none left. */
void farm_tidy(struct farm *farm, struct machine *machine);

/* The advertised slots as they are when empty. */
struct classad_table *farm_emptied(struct farm *farm);

/* Whether the query gives for every slot with room for `shape` what it gives when that is empty. */
bool farm_room_settles(struct farm *farm, const struct classad_query *query,
                       const struct shape *shape);

/* From now on, jobs that differ in anything that `expr` names are in different classes. */
void farm_heed(struct farm *farm, const struct classad_expr *expr);

/* Whether any job so far depends on the time of day as slots advertise it. */
bool farm_clocks_are_read(const struct farm *farm);

/* One of these must come before anything reads what a slot has left from its ad or its row. Most
 * changes are never looked at: on a busy farm, room is taken as soon as it is freed. */
struct classad *farm_slot_ad(struct farm *farm, struct slot *slot);
void farm_refresh(struct farm *farm, const struct classad_rows *rows);

/* False if `expr`, between the job and any slot, is sure to need neither. */
bool farm_room_may_be_read(const struct farm *farm, const struct classad_expr *expr,
                           const struct classad *job);

/* Whether any job at all might be lent room, if some is kept. */
static inline bool farm_may_lend_to_any(const struct farm *farm)
{
    return farm->inviting_drains > 0 || farm->musters > 0;
}

/* What no claim has; and the part of that which any job may take. */
struct resources slot_unclaimed(const struct slot *slot);
struct room slot_room(const struct slot *slot);

/* On offer or not. A static slot with a claim has none. */
int64_t slot_idle_cores(const struct slot *slot);

/* Call after a change to the slot's hold or its machine's drain. A drain keeps everything. */
void farm_keep(struct farm *farm, struct slot *slot, const struct resources *for_hold);

/* Call with the claim already in, or out of, the slot's list. */
void farm_take(struct farm *farm, struct slot *slot, const struct resources *portion);
void farm_give_back(struct farm *farm, struct slot *slot, const struct resources *portion);

/* Call when a claim's job has started. Returns whether that changes what the slot has left. */
bool farm_note_start(struct farm *farm, struct slot *slot);

/* Keeps jobs away from the slot until farm_end_rest(). */
void farm_rest(struct farm *farm, struct slot *slot);
void farm_end_rest(struct farm *farm);

/* The slot weight of `portion` of a slot with that ad. `slot` and `job` may be NULL. */
double farm_price(const struct farm *farm, struct classad *slot, const struct resources *portion,
                  const struct classad *job, int64_t now_ms);

/* What an idle job is expected to cost: the least on any of the `sizes` that it fits. */
double farm_quote(const struct farm *farm, const struct resources *request,
                  const struct classad *job, int64_t now_ms);
