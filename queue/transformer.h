/* transformer.h: puts jobs through the site's transforms (common/config/transform.h). */
#pragma once

#include "classad/ad.h"
#include "common/config/transform.h"

struct transformer;

/* No attribute that `untouchable` has is ever changed. Both arguments must outlive the result. */
struct transformer *transformer_create(const GPtrArray *transforms,
                                       const struct classad *untouchable);
void transformer_destroy(struct transformer *transformer);

/* False if a transform names an attribute of `untouchable` as one to change. */
bool transforms_respect(const GPtrArray *transforms, const struct classad *untouchable,
                        struct error *err);

/* The job as they leave it, on the same base; the caller's. NULL if a statement makes no sense with
 * this job's values in its macros. */
struct classad *transformer_apply(struct transformer *transformer, const struct classad *job,
                                  int64_t now_ms, struct error *err);
