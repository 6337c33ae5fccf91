/* maker.h: job ads from the macros as they stand.
 *
 * The first job of a cluster runs every rule, and becomes the ad that the cluster shares. The
 * first job of each `queue` statement shows which rules read something that varies, such as
 * $(Process); only those run for the statement's other jobs. */
#pragma once

#include "common/config/macros.h"
#include "common/job.h"
#include "queue/submit/submit.h"

struct maker;

/* All three arguments must outlast it. Faults are reported through `err`. */
struct maker *maker_create(const struct submit_request *request, struct macros *macros,
                           struct error *err);
void maker_destroy(struct maker *maker);
DEFINE_OWNED(maker, maker_destroy)

/* The unexpanded `executable`, or "". */
const char *maker_executable(struct maker *maker);

/* From here to the next call, only macros that are marked as varying may change. */
void maker_begin_statement(struct maker *maker, struct origin origin);

/* Proc 0 begins a cluster. The caller owns the result; NULL on failure. */
struct classad *maker_make(struct maker *maker, struct job_id id);
