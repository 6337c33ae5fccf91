/* gang.h: the claims of one job on several machines, and how their ends add up to the job's.
 *
 * When a node fails, or node 0 ends, the others are stopped. The job ends with the last of them.
 * Until then all keep their room, so that it comes free as a whole; and the machines keep their
 * results, so that nothing need be stored for a restart. Only while a machine is out of touch do
 * the others give their room back.
 *
 * Invariant: a gang has at least one claim, and its job's is the first of them. */
#pragma once

#include "negotiator/core/claim.h"

struct member {
    struct gang *gang;
    struct claim *claim; /* NULL once its room has been given back */
    char *startd;
    bool has_ended;
};

/* The gravest news is the job's outcome. */
enum gravity {
    NEWS_NONE, /* a node has done its part, or was stopped with the rest */
    NEWS_SUCCESS,
    NEWS_FAILURE,
    NEWS_FAILURE_OF_FIRST,
    NEWS_EVICTION,
    NEWS_HOLD,
    NEWS_DONE, /* node 0 has succeeded before anything went wrong */
};

struct gang {
    struct ended_message outcome; /* so far */
    enum gravity gravity;
    bool is_stopping;
    int32_t count;
    int32_t unended;
    struct member members[];
};

struct gang *gang_create(int32_t count);
void gang_enrol(struct gang *gang, int32_t node, struct claim *claim);

/* For a claim that is being discarded. Returns the job's claim from now on; the gang goes with its
 * last. */
struct claim *gang_part_with(struct member *member);

/* Takes the news of one node's end, and stops the others if that follows. */
void gang_hear(struct member *member, const struct ended_message *ended,
               struct negotiator_outbox *outbox);

/* Whether a node has yet to end whose machine is in touch. */
bool gang_expects_news(const struct gang *gang);

static inline int32_t member_node(const struct member *member)
{
    return (int32_t)(member - member->gang->members);
}

static inline int32_t claim_node_count(const struct claim *claim)
{
    return claim->member ? claim->member->gang->count : 1;
}

/* The job's claim for that node, or NULL. */
struct claim *job_claim_on_node(const struct job *job, int32_t node);

/* Whether the claim is one of a job at least that large. */
bool claim_covers(const struct claim *claim, const struct shape *shape);
