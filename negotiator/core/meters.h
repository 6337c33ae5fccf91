/* meters.h: the core-seconds that each submitter has used, for `croft usage`.
 *
 * A meter only counts up, at the rate of the cores that its submitter holds. The store keeps the
 * reading at each hour's last change of rate, from which the count at any whole hour follows
 * exactly. So the use over a period is the difference of two look-ups, a job that still runs is
 * counted so far, and an hour without a start or an end costs nothing. */
#pragma once

#include "negotiator/core/accounts.h"

struct meters;

/* NULL if the store cannot be read. Without a store it counts nothing. Every meter stands still
 * until meters_resume(). */
struct meters *meters_create(struct records records, struct error *err);
void meters_destroy(struct meters *meters);

/* `cores` is negative when a claim ends. A time before the meter's last change counts as that. */
void meters_change(struct meters *meters, const struct submitter *submitter, double cores,
                   int64_t now_ms);

/* For a claim that has outlasted a restart, and so ran all the while. */
void meters_resume(struct meters *meters, const struct submitter *submitter, double cores,
                   int64_t now_ms);

/* Must end each step of the core. */
void meters_save(struct meters *meters);

/* The node of the first meter, in order of name, that is not before `name`; or NULL. */
GTreeNode *meters_from(const struct meters *meters, const char *name);

/* The caller's ad of what the node's submitter used in the period. NULL on failure. */
struct classad *meters_describe(const struct meters *meters, GTreeNode *node, struct period period,
                                int64_t now_ms, struct error *err);
