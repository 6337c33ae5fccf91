/* oversize.h: telling a submitter at once of jobs that ask for more than any slot has. */
#pragma once

#include "tools/pool/session.h"

struct oversize;

struct oversize *oversize_create(void);
void oversize_destroy(struct oversize *oversize);
DEFINE_OWNED(oversize, oversize_destroy)

/* Of many different requests, only the largest are remembered. */
void oversize_note(struct oversize *oversize, const struct classad *job);

/* Warns on stderr. A pool that has no slot yet, or does not answer, gives no warning. */
void oversize_warn(const struct oversize *oversize, struct session *session,
                   struct origin submit_file);
