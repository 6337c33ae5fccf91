/* population.h: the simulated jobs that have arrived and not yet left, and who is told of them.
 *
 * The cores know a job by a serial id, since those of a workload may repeat or be out of order. */
#pragma once

#include "tools/simulator/simulation.h"

struct resident {
    struct simulated_job job;
    struct job_id id;
    GList link;
    bool has_policy;

    /* nodes.c's, while the job is on a machine. */
    struct classad *identity;
    struct payload *payload; /* if it is a task's */
    int32_t attempt;
    int64_t end_ms;
    int64_t left_ms; /* of its run, while it is suspended */
    bool suspended, preempted, to_be_held;
    bool has_ended, has_exited; /* and its policy is still to be heard */
    int preemptions;            /* by the machines' own policy, over all its stays */
};

struct population {
    const struct observer *observers;
    size_t observer_count;
    GHashTable *by_serial;
    GQueue by_age;
    int64_t arrived;
    int64_t running;
    int64_t busy_cores;
};

void population_init(struct population *population, const struct simulation_setup *setup);

/* Those still here meet their fate as running or waiting. */
void population_finish(struct population *population, int64_t now_ms);

/* Takes over the arrival's ad. Nobody is told until population_announce(). */
struct resident *population_add(struct population *population, struct arrival arrival,
                                int64_t now_ms);
void population_announce(const struct population *population, const struct resident *resident);

/* For a job that a task has made, and the negotiator has numbered. */
struct resident *population_adopt(struct population *population, struct job_id id,
                                  struct classad *ad, int64_t now_ms);

struct resident *population_find(const struct population *population, struct job_id id);

/* Its stay, and `identity`, must have been filled in. */
void population_start(struct population *population, struct resident *resident);

/* Frees the resident unless it was evicted. */
void population_meet_fate(struct population *population, struct resident *resident,
                          enum job_fate fate, int64_t now_ms);

#define TELL_OBSERVERS(population, event, ...)                                                     \
    for (const struct observer *each = (population)->observers;                                    \
         each < (population)->observers + (population)->observer_count; each++)                    \
        if (each->event)                                                                           \
    each->event(each->arg, __VA_ARGS__)
