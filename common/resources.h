/* resources.h: amounts of what machines have and jobs take.
 *
 * A process numbers the kinds of resource in the order it meets them, so that amounts are plain
 * vectors. The numbers mean nothing outside it: the protocol and the store use the names. */
#pragma once

#include <stdint.h>

#include "common/error.h"

enum {
    RESOURCE_CPUS,
    RESOURCE_MEMORY, /* MiB */
    RESOURCE_DISK,   /* KiB */
    RESOURCE_GPUS,
    RESOURCE_KIND_LIMIT = 16,
};

/* The attributes that speak of one kind, here for Cpus. */
struct resource_kind {
    char *name;        /* Cpus: what a slot has left, or was given */
    char *total_slot;  /* TotalSlotCpus: all that the slot has */
    char *consumption; /* ConsumptionCpus: how the slot rounds a request */
    char *request;     /* RequestCpus: what a job asks for */
    char *provisioned; /* CpusProvisioned: what the job was given */
};

struct resource_kinds {
    int count;
    struct resource_kind kind[RESOURCE_KIND_LIMIT];
};

/* Starts with the four kinds above. */
struct resource_kinds *resource_kinds_create(void);
void resource_kinds_destroy(struct resource_kinds *kinds);
DEFINE_OWNED(resource_kinds, resource_kinds_destroy)

/* Names ignore case. -1 if the kind is unknown. */
int resource_kinds_find(const struct resource_kinds *kinds, const char *name);

/* The same, but adds a new kind. -1, with `err`, past the limit or for an unusable name. */
int resource_kinds_add(struct resource_kinds *kinds, const char *name, struct error *err);

/* No amount is negative or above RESOURCE_AMOUNT_LIMIT, so that sums cannot overflow. */
#define RESOURCE_AMOUNT_LIMIT (INT64_C(1) << 50)

struct resources {
    int64_t amount[RESOURCE_KIND_LIMIT];
};

void resources_add(struct resources *sum, const struct resources *more);
void resources_subtract(struct resources *sum, const struct resources *less);

/* The lesser of the two in each kind. */
struct resources resources_least(const struct resources *a, const struct resources *b);

/* By how much `some` exceeds `other` in each kind; 0 where it does not. */
struct resources resources_beyond(const struct resources *some, const struct resources *other);

/* Whether `some` has any of a kind of which `room` has less than `want`. */
bool resources_help(const struct resources *some, const struct resources *want,
                    const struct resources *room);

/* The first kind of which `room` has less than `want`, or -1 if there is enough of all. */
int resources_shortfall(const struct resources *want, const struct resources *room);

static inline bool resources_fit(const struct resources *want, const struct resources *room)
{
    return resources_shortfall(want, room) < 0;
}
