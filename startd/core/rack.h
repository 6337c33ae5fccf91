/* rack.h: a slot's units of one kind that has ids, such as GPUs, and who has each. An id may be
 * listed several times, to share one device among that many jobs. */
#pragma once

#include "startd/core/division.h"
#include "startd/core/seating.h"

struct unit {
    char *id;
    int32_t numa_node; /* -1 if it has none, or that is not known */
    const void *holder;
};

struct rack {
    int kind;
    char *attribute; /* AssignedGPUs */
    struct unit *units;
    int64_t count;
};

struct rack rack_create(const struct stock *stock, const struct slot_plan *plan, int kind);
void rack_clear(void *rack);

/* A claim that wants some. */
struct rack_request {
    struct classad *slot;
    const struct claim_message *claim;
    const struct seating *seating; /* or NULL */
    int64_t now_ms;
};

/* How many are free and meet the job's RequireGPUs. */
int64_t rack_count_suitable(const struct rack *rack, const struct rack_request *request);

/* Gives it such ones, if it can in one NUMA node that also has the cores, and lists them. */
void rack_assign(struct rack *rack, const struct rack_request *request, const void *holder,
                 struct classad *identity);

void rack_restore(struct rack *rack, const void *holder, const struct classad *identity);
void rack_release(struct rack *rack, const void *holder);
