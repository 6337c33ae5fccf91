/* inquest.h: what the parts of an explanation know of one idle job. */
#pragma once

#include "negotiator/core/idleness.h"
#include "negotiator/core/parts.h"
#include "negotiator/core/why/answer.h"

struct inquest {
    struct negotiator *negotiator;
    struct job *job; /* it may have no lane yet */
    struct submitter *submitter;
    struct job_class *class;
    const struct classad_rows *homes; /* the slots that would take it if they were empty */
    int64_t now_ms;
    struct answer *answer;
};

/* The caller's `answer` is not touched before a part does so. */
struct inquest inquest_open(struct negotiator *negotiator, struct job *job, int64_t now_ms,
                            struct answer *answer);
void inquest_close(struct inquest *inquest);

#define AUTO_INQUEST __attribute__((cleanup(inquest_close))) struct inquest

/* Whether the job, or a variant of it, fits in what the slot has on offer. */
bool inquest_has_room(const struct inquest *inquest, const struct classad *job,
                      const struct slot *slot);

/* Each part adds what it finds in the way, and what would help. */

/* bars.c: concurrency limits and caps. True if one forbids the job to start. With `for_ever`, only
 * those that would even if nothing ran. */
bool inquest_bars(const struct inquest *inquest, bool for_ever);

/* rivals.c: the jobs that come first. If asked, it proposes to put this one before its submitter's
 * others; true if it has. */
bool inquest_rivals(const struct inquest *inquest, bool may_propose);

/* room.c: for a job without homes, and for one with. */
void inquest_mismatch(const struct inquest *inquest);
void inquest_room(const struct inquest *inquest, bool is_barred);

/* nodes.c: in place of those for a gang's class, unless no machine at all would take it. */
void inquest_too_few_nodes(const struct inquest *inquest);
void inquest_nodes(const struct inquest *inquest, bool is_barred);

/* Whichever of these says why a homeless job is so. */
static inline void inquest_homeless(const struct inquest *inquest)
{
    (classad_rows_any(inquest->homes) ? inquest_too_few_nodes : inquest_mismatch)(inquest);
}
