/* books.h: what the checkers know of a drill, from the witness and from what users are told. */
#pragma once

#include "classad/eval.h"
#include "tests/unit/simulator/world.h"
#include "tools/simulator/faults/drill.h"

/* Things that a search must come across, or its passing would mean little. */
enum sight {
    SIGHT_LEASE_LAPSED,
    SIGHT_RESULT_WAITED, /* it was stored after its machine had been away */
    SIGHT_RESULT_DESTROYED,
    SIGHT_STALE_REPORT,
    SIGHT_WRITES_LOST,
    SIGHT_UNACKNOWLEDGED_JOB,
    SIGHT_REMOVED_WHILE_RUNNING,
    SIGHT_HELD_WHILE_RUNNING,
    SIGHT_COUNT,
};

/* A job as the negotiator has recorded it. */
struct record {
    bool is_queued;
    enum job_status status;
    int32_t attempt;
    int machine; /* that it has a claim on, or NO_MACHINE */
    struct resources portion;
};

enum {
    NO_MACHINE = -1
};

struct attempt {
    bool began, finished;
    bool outlasted_absence; /* it finished while its machine was away */
    bool destroyed;         /* its result, by a crash */
    bool called_off;        /* by a user */
    int64_t absence_ms;     /* of its machine, when the claim ended */
    int64_t lease_ms;
};

struct job_book {
    struct job_id id;
    struct record written, stored; /* the latter is on disk */
    bool ever_stored, acknowledged, removal_asked;
    GArray *attempts;
    int processes; /* that run now */
    int results, terminal_events;
    enum job_status final_status;
    int32_t counted_attempt;
};

struct machine_book {
    struct resources used, claimed;
    peer_id latest;        /* of its connections that have said MACHINE */
    int64_t away_since_ms; /* NEVER while that is open */
};

struct books {
    const struct world *world;
    const struct agenda *clock;
    GPtrArray *jobs; /* struct job_book */
    struct machine_book *machines;
    int64_t licences, acknowledged, slots_listed;
    int64_t starts, cut_short;
    int64_t sights[SIGHT_COUNT];
    uint32_t digest; /* of all that happened */
    GString *faults; /* a line for the first breach of each rule */
};

void books_init(struct books *books, const struct world *world);
void books_finish(struct books *books);

/* Each is added if it is new. An attempt lasts until the next is. */
struct job_book *books_job(struct books *books, struct job_id id);
struct attempt *books_attempt(struct books *books, struct claim_id id);

int books_machine_named(const struct books *books, const char *name);
const struct resources *books_total(const struct books *books, int machine);

double books_elapsed_s(const struct books *books);
void books_digest(struct books *books, const void *bytes, size_t length);

/* `job` may be NULL. */
void books_demand(struct books *books, bool holds, const struct job_book *job, const char *rule);

/* runs.c: the processes on the machines. */
void runs_began(void *arg, const struct run *run);
void runs_ended(void *arg, const struct run *run, bool finished);
void runs_result_destroyed(void *arg, struct claim_id id);

/* writes.c: what the negotiator writes. */
void writes_negotiator_began(void *arg);
void writes_stepped(void *arg, const struct step *step);
void writes_committed(void *arg, const struct batch *batch);

/* outcomes.c: what becomes of the jobs, as users see it. */
void outcomes_acknowledged(void *arg, int32_t cluster, int count);
void outcomes_hear_event(struct books *books, const struct classad *event);
void outcomes_read(struct books *books, enum query_subject subject, const struct classad *ad);
bool outcomes_are_in(const struct books *books);
void outcomes_check(struct books *books);
