/* plan.h: the simulations that a command line asks for. */
#pragma once

#include "tools/command.h"

enum workload_kind {
    WORKLOAD_FEEDER,
    WORKLOAD_HISTORY,
    WORKLOAD_SWF,
    WORKLOAD_NONE, /* but tasks; the path is that of the first */
};

struct variant {
    char *label;             /* what sets it apart; "" if it is the only one */
    const char *config_path; /* or NULL */
    GPtrArray *overrides;    /* "KNOB=VALUE", of which the last wins */
    char *trace_path;        /* or NULL */
};

/* It borrows from the arguments. */
struct plan {
    const char *machines_path;
    const char *workload_path;
    enum workload_kind workload_kind;
    const GPtrArray *task_paths; /* or NULL */
    const char *data_path;       /* a listing of files, or NULL */
    const char *report_path;     /* or NULL */
    bool unsteered;              /* a second run, with steering off, is asked for by name */
    int64_t duration_ms;         /* 0 to go on while jobs can finish */
    uint32_t seed;
    GPtrArray *variants;            /* struct variant; at least one */
    const struct remarks *warnings; /* or NULL */
};

/* NULL, having said why, for wrong usage. */
struct plan *plan_create(const struct arguments *arguments);

/* The same for a command that takes only the inputs, --duration and --seed. */
struct plan *plan_create_single(const struct arguments *arguments);
void plan_destroy(struct plan *plan);
DEFINE_OWNED(plan, plan_destroy)
