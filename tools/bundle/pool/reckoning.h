/* reckoning.h: what a bundle's pool has done in this allocation, as its ads tell. */
#pragma once

#include "tools/bundle/report.h"
#include "tools/pool/session.h"

struct reckoning;

/* Notes what earlier allocations have done. It borrows both. NULL on failure. */
struct reckoning *reckoning_open(struct session *session, struct report *report, struct error *err);
void reckoning_destroy(struct reckoning *reckoning);
DEFINE_OWNED(reckoning, reckoning_destroy)

struct glance {
    int64_t nodes;      /* that are in the pool now */
    bool is_closing;    /* they take no more jobs, for their deadline has come */
    bool has_claims;    /* on them */
    bool has_running;   /* also on a node that is lost */
    bool has_work;      /* idle or running */
    struct job_id last; /* to have left the queue; zero for none */
};

/* Also adds nodes that are new to the report's capacity. */
bool reckoning_glance(struct reckoning *reckoning, struct glance *glance, struct error *err);

/* Enters the jobs in the report. `end_s` is when the last could have started, in Unix time. */
bool reckoning_close(struct reckoning *reckoning, int64_t end_s, struct error *err);
