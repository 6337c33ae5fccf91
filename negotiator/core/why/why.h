/* why.h: the negotiator's own account of why a job waits and a core is idle.
 *
 * It asks the same questions of the same parts as matching does, and changes nothing that matching
 * would not. docs/why.md describes the ads. */
#pragma once

#include "negotiator/core/negotiator.h"
#include "negotiator/core/selection.h"

/* Of a job in any state. The caller owns the result. */
struct classad *why_job(struct negotiator *negotiator, struct job *job, int64_t now_ms);

/* Of an idle job, for those who may see none of its ad. No change is looked for, and the Summary
 * and Details quote none of its expressions or values, which may well be made of its arguments. */
struct classad *why_job_in_public(struct negotiator *negotiator, struct job *job, int64_t now_ms);

/* One ad for each kind of selected job that the page covers, with how many are Alike. */
void why_jobs(struct negotiator *negotiator, const struct selection *selection, struct page *page,
              const struct asker *asker);

/* One ad, unless the selection names no machine. Several are answered for as one. */
void why_machine(struct negotiator *negotiator, const struct selection *selection,
                 struct page *page, int64_t now_ms);

/* An ad for each of the few machines that the first selected job would choose, in that order. */
void why_rank(struct negotiator *negotiator, const struct selection *selection, struct page *page,
              const struct asker *asker);

/* Appends a line for each thing that the submitter of these new jobs should hear at once: that one
 * can never start, or that its Rank has no value. */
void why_warn(struct negotiator *negotiator, const GPtrArray *jobs, int64_t now_ms, GString *lines);
