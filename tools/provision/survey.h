/* survey.h: all that a provisioner asks of the negotiator. */
#pragma once

#include "tools/pool/session.h"
#include "tools/provision/core/round.h"

/* Adds the slots of all workers, and the jobs that wait. It may learn new `kinds` from the slots.
 */
bool survey_pool(struct session *session, const struct books *books, struct resource_kinds *kinds,
                 GPtrArray *slots, struct demand *demand, struct error *err);

/* The text of a token that lasts as long as the worker can, which the caller frees; or NULL. */
char *survey_borrow_key(struct session *session, const struct worker *worker, struct error *err);

/* It is no fault if there is none. */
bool survey_return_key(struct session *session, const char *worker_name, struct error *err);
