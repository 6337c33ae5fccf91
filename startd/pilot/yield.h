/* yield.h: a job's outputs and logs, from its scratch directory to the task's.
 *
 * Every name has the job's serial in it, and no file is ever replaced. So a job that was given up
 * for lost cannot spoil the output of the one that took its place. */
#pragma once

#include "startd/pilot/order.h"

/* Each adds to `outputs`, of struct task_output. */
bool yield_job(const struct order *order, GArray *outputs, struct error *err);
bool yield_range(const struct order *order, int64_t first, const char *path, GArray *outputs,
                 struct error *err);

/* Gives the order's ${TRN_OUTPUT0}, ${OUTPUT0} and so on their values. Without a payload, it also
 * joins the pieces end to end. */
bool yield_prepare_merge(struct order *order, struct error *err);
bool yield_merge(const struct order *order, GArray *outputs, struct error *err);

/* Once the job's result is known to be accepted, deletes its list, and the pieces that it merged.
 */
void yield_tidy(const struct order *order);

/* Copies what the task's `logs` name; after a failure, also the payload's streams. */
void yield_logs(const struct order *order, bool has_failed);
