/* head.h: a bundle's directory, which is a personal pool's, and the daemons on the head node.
 *
 * One allocation at a time has it. Nothing in the queue names a host, so the next may be anywhere.
 */
#pragma once

#include "tools/bundle/pool/plan.h"
#include "tools/pool/personal.h"
#include "tools/pool/session.h"

struct head {
    const struct bundle_plan *plan;
    struct personal_pool *pool;
    struct session *session;
    struct pid_file *claim;
    unsigned daemons; /* a bit for each that should run */
    int crashes;
};

/* Returns once jobs can be submitted. No machine has joined yet. NULL on failure. */
struct head *head_open(const struct bundle_plan *plan, struct error *err);

/* Stops the daemons. Accepts NULL. */
void head_close(struct head *head);
DEFINE_OWNED(head, head_close)

/* Of a name in the directory. The caller frees it. */
char *head_path(const struct head *head, const char *name);

/* Adds the head node to the pool, as its only machine. */
bool head_offer_itself(struct head *head, struct error *err);

/* Starts daemons again that have crashed. `*has_stopped` is set if one has ended in good order. */
bool head_mend(struct head *head, bool *has_stopped, struct error *err);

/* Starts the negotiator and the agent again, however they ended. */
bool head_revive(struct head *head, struct error *err);
