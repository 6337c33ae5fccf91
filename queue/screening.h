/* screening.h: the site's say in the jobs of one submission, whatever program sent them.
 *
 * A job gets APPEND_REQUIREMENTS and the site's ranks, goes through the transforms, and must then
 * meet the submit requirements. */
#pragma once

#include "common/config/settings.h"
#include "common/resources.h"

struct screening;

/* Nothing that `reserved` has an attribute for is altered. Both must outlive the result. */
struct screening *screening_create(const struct job_settings *site, const struct classad *reserved);
void screening_destroy(struct screening *screening);

/* Gives the job the site's requirements and ranks, unless it has them. */
bool screening_append(const struct screening *screening, struct classad *job, struct error *err);

/* If not, there is no need for the next. */
bool screening_alters(const struct screening *screening);

/* The job as the site wants it, on the same base; the caller's. NULL on failure. */
struct classad *screening_alter(struct screening *screening, const struct classad *job,
                                int64_t now_ms, struct error *err);

/* False if a requirement refuses the job. */
bool screening_judge(struct screening *screening, const struct classad *job, int64_t now_ms,
                     struct error *err);

/* The same for each shape that the job may take, which must also be sound. */
bool screening_judge_shapes(struct screening *screening, const struct classad *job,
                            const struct resource_kinds *kinds, int64_t now_ms, struct error *err);

/* A line for each requirement that is only a warning, and that some job did not meet. */
const char *screening_warnings(const struct screening *screening);

/* False if an expression in the ad's own layer is past the limits of evaluation, with `slot`, which
 * may be NULL, as its TARGET; or if an attribute would hide MY or TARGET from the site's. */
bool screening_vet(const struct classad *job, const struct classad *slot, int64_t now_ms,
                   struct error *err);
