/* figures.h: what an overview holds, and a tour, for this folder alone. */
#pragma once

#include "negotiator/core/idleness.h"
#include "negotiator/core/overview/overview.h"
#include "negotiator/core/parts.h"

enum machine_state {
    MACHINE_READY,
    MACHINE_DRAINING,
    MACHINE_QUARANTINED,
    MACHINE_AWAY,
    MACHINE_STATE_COUNT,
};

/* Of a machine, a rack or the pool. Each core is busy, or idle for one cause. */
struct use {
    int64_t machines[MACHINE_STATE_COUNT];
    int64_t jobs;
    int64_t cores, busy_cores;
    int64_t idle_cores[IDLE_CAUSE_COUNT];
    int64_t memory_mib, used_memory_mib;
};

struct rack_figures {
    const char *name; /* NULL for the machines that are in none */
    struct use use;
};

struct machine_figures {
    const char *name;
    struct rack_figures *rack;
    enum machine_state state;
    const char *drain_reason; /* or NULL */
    struct use use;
};

/* Machines and racks may be many, and become JSON only a page at a time. */
struct overview {
    int64_t time_ms; /* when the tour began */
    GStringChunk *texts;
    const char *host; /* the negotiator's */
    struct use use;
    GPtrArray *machines, *racks;
    json_t *rows[LIST_COUNT];   /* empty for those two */
    int64_t jobs[JOB_HELD + 1]; /* by status */
    json_t *waiting_by_reason, *held_by_reason;
};

struct overview *overview_create(void);

extern const char *const machine_state_keys[MACHINE_STATE_COUNT];

/* Short and valid; the first lasts as long as the overview. NULL gives NULL, or null. */
const char *overview_text(struct overview *overview, const char *text);
json_t *text_json(const char *text);

struct json_member {
    const char *key;
    json_t *value; /* taken over */
};

/* As in json_object_of({"jobs", json_integer(3)}, {"gpus", json_null()}). */
#define json_object_of(...) json_object_from((struct json_member[]){__VA_ARGS__, {0}})
json_t *json_object_from(const struct json_member *members);

/* Adds to a count in an object, where it may be missing. */
void json_add(json_t *counts, const char *key, int64_t more);

/* The jobs of one lane. A lane may close between two steps, so it is known by a job, and by one
 * that is far from its turn. */
struct kind {
    struct job_id member;
    int64_t jobs;
    int64_t explained_cores; /* see inquiry_hear() */
};

struct tour {
    struct negotiator *negotiator;
    struct overview *overview;
    int64_t now_ms;

    size_t leg;
    size_t place;   /* within that, from 0 */
    GBytes *cursor; /* likewise, from NULL */

    GHashTable *racks;     /* by name */
    GPtrArray *machine_at; /* by a slot's row, for those in the inquiry */
    struct inquiry inquiry;
    GArray *kinds;
    GHashTable *held; /* the rows of that list, by owner and reason */
    struct job_id next_job;
    char *next_machine;
};

/* The legs of a tour. Each does a bounded part of its work, and is true once it has done all. */

/* tour_farm.c */
bool tour_machines(struct tour *tour);
bool tour_idle_cores(struct tour *tour);
bool tour_holds(struct tour *tour);

/* tour_jobs.c */
bool tour_queue(struct tour *tour);
bool tour_kinds(struct tour *tour);
bool tour_reasons(struct tour *tour);

/* NULL if the kind's member no longer waits. */
struct job *kind_job(const struct tour *tour, const struct kind *kind);

/* tour_listings.c */
bool tour_groups(struct tour *tour);
bool tour_submitters(struct tour *tour);
bool tour_locality(struct tour *tour);
