/* simulation.h: the daemons' cores, with a startd's for each machine, under a virtual clock.
 *
 * Messages take no time, jobs run for exactly as long as their workload says, and everything
 * happens on a whole second. A simulation shares nothing with another that has a context of its
 * own, so several may run in threads. */
#pragma once

#include "negotiator/core/idleness.h"
#include "queue/catalogue/catalogue.h"
#include "queue/task/spec.h"
#include "tools/simulator/machines.h"
#include "tools/simulator/workload.h"

/* Where one node of a job stays. */
struct lodging {
    int machine;              /* an index into the setup's `machines` */
    struct classad *identity; /* with the Name of its slot */
};

struct simulated_job {
    struct arrival arrival;
    int64_t queued_ms;
    int group;          /* an index into the farm's `groups` */
    int64_t cpus;       /* as requested, on all its nodes */
    int64_t memory_mib; /* the same */

    /* Of its stay on a machine, once it has begun one. */
    struct lodging first;
    GArray *others; /* struct lodging, once the moment of its start is over; NULL for none */
    int32_t nodes;
    struct resources portion; /* what it holds on each, which may be more than it asked for */
    double weight;
    int64_t started_ms;
    int64_t saved_core_s; /* spent on ranges that it has reported, which no eviction loses */
    bool has_reach;       /* it has files, or a rank of places */
    struct reach reach;
};

static inline int64_t simulated_cores(const struct simulated_job *job)
{
    return job->nodes * job->portion.amount[RESOURCE_CPUS];
}

/* NULL past the last. */
static inline const struct lodging *simulated_lodging(const struct simulated_job *job, guint node)
{
    if (node == 0)
        return &job->first;
    return job->others && node <= job->others->len
               ? &g_array_index(job->others, struct lodging, node - 1)
               : NULL;
}

struct simulated_group {
    const char *name; /* "<none>" for the root, which comes first */
    int parent;       /* an earlier index; -1 for the root */
    double quota;     /* of the whole subtree, in slot weight */
    double own_quota; /* what is left of that after the subgroups' */
    bool accept_surplus;
};

struct simulated_farm {
    const GArray *machines; /* struct machine_description */
    const GArray *groups;   /* struct simulated_group */
    int64_t cores;
    double weight;
    int64_t start_ms;
};

/* A stretch of time in which nothing happened. The cores add up to the farm's. */
struct stretch {
    int64_t from_ms;
    int64_t to_ms;
    int64_t busy_cores;
    int64_t idle_cores[IDLE_CAUSE_COUNT];
};

enum job_fate {
    FATE_COMPLETED,
    FATE_EVICTED,   /* it waits again, and may have another stay */
    FATE_HELD,      /* by its machine, and nobody releases it */
    FATE_ABANDONED, /* in a run without a duration, since the policy never lets it finish */
    FATE_MISFIT,    /* dropped without having started, because no machine can ever take it */
    FATE_DROPPED,   /* while it waited: a job policy removed it, or held it for good */
    FATE_RUNNING,   /* when the simulation ended */
    FATE_WAITING,   /* the same */
};

/* `began` comes first, and stretches follow each other without a gap. Every job that arrives meets
 * one fate other than eviction, after which it is freed. Any function may be NULL. */
struct observer {
    void (*began)(void *arg, const struct simulated_farm *farm);
    void (*arrived)(void *arg, const struct simulated_job *job);
    void (*started)(void *arg, const struct simulated_job *job);
    void (*met_fate)(void *arg, const struct simulated_job *job, enum job_fate fate,
                     int64_t now_ms);
    void (*passed)(void *arg, const struct stretch *stretch);
    void *arg;
};

/* It is submitted as the run begins. Its jobs arrive only as they start. */
struct simulated_task {
    const char *path;
    const char *owner;
    const struct task_spec *spec;
    GArray *parts; /* struct message: its submission */

    /* The simulation fills these in. */
    int64_t id;
    struct classad *outcome; /* its ad as the run ends, which becomes the caller's */
};

struct simulation_setup {
    struct classad_context *context;
    struct resource_kinds *kinds;
    const struct settings *negotiator; /* the negotiator and slots sections, read as NEGOTIATOR */
    const struct settings *startd;     /* the startd and slots sections, read as STARTD */
    const struct settings *defrag;     /* the defrag section, read as DEFRAG */
    const GArray *machines;
    struct catalogue *catalogue; /* in memory; or NULL */
    struct workload *workload;
    int64_t duration_ms; /* 0, unless the workload is bottomless, to go on while jobs can finish */
    const struct observer *observers;
    size_t observer_count;
    struct simulated_task *tasks;
    size_t task_count;
};

/* Fails if the settings do not suit a machine, or the workload cannot be read. */
bool simulation_run(const struct simulation_setup *setup, struct error *err);
