/* log_outlook.h: what the pool knows of a log's future.
 *
 * The agent writes events a moment after they happen, so a log that is empty, or in which every
 * job has ended, proves nothing. */
#pragma once

#include "tools/pool/log_reader.h"
#include "tools/pool/session.h"

enum log_outlook {
    OUTLOOK_UNKNOWN,  /* no pool answers */
    OUTLOOK_MORE,     /* a job is queued, or the event of its end is on its way */
    OUTLOOK_COMPLETE, /* the reader has seen all that there will be */
    OUTLOOK_LACKING,  /* the jobs have ended, but the log is not going to say so */
};

/* `path` and `only` are those that `reader` was set up with. */
enum log_outlook log_outlook(struct session *session, const struct log_reader *reader,
                             const char *path, const struct job_id *only);
