/* tasks.h: tasks, which make their own jobs.
 *
 * A task keeps a few blank jobs waiting, and they are matched like any others. Only when one has a
 * place is its input cut, to suit that place. A job runs once: whatever it leaves undone goes back
 * to the ledger, or to a successor.
 *
 * The ledger changes in the same step, and so the same batch, as the jobs that hold its units. */
#pragma once

#include "negotiator/core/placement.h"
#include "negotiator/core/selection.h"

struct claims;
struct tasks;

struct tasks_setup {
    struct claims *claims; /* whose jobs have been restored */
    struct groups *groups;
    struct catalogue *catalogue; /* or NULL */
};

/* NULL if the store cannot be read. */
struct tasks *tasks_create(struct tasks_setup setup, int64_t now_ms, struct error *err);
void tasks_destroy(struct tasks *tasks);

int64_t tasks_due_ms(const struct tasks *tasks);
void tasks_work(struct tasks *tasks, int64_t now_ms);

/* Must end each step of the core. */
void tasks_save(struct tasks *tasks);

/* ---- Peers ---- */

/* `*upload` is the peer's: the task that it is submitting, or 0. */
bool tasks_request(struct tasks *tasks, const struct asker *asker, int64_t *upload,
                   const struct task_message *request, struct page_message *page,
                   struct error *err);
void tasks_drop_upload(struct tasks *tasks, int64_t *upload);

/* The answer, which is the caller's. */
struct ranges_message tasks_exchange(struct tasks *tasks, const struct machine *machine,
                                     const struct ranges_message *request, int64_t now_ms);

/* False if a peer's message to the catalogue would change a frozen dataset. */
bool tasks_allow_change(const struct tasks *tasks, const struct message *change, struct error *err);

/* False unless it was the tasks that asked for that change. */
bool tasks_hear_catalogue(struct tasks *tasks, const struct catalogue_outcome *outcome);

/* ---- Jobs. Each of these accepts any. ---- */

/* Before the claim begins; the placement may be given more scratch space. False if there is no work
 * left for the job, which is then removed. */
bool tasks_cut(struct tasks *tasks, struct job *job, struct placement *placement, int64_t now_ms);

/* Once it has begun. */
void tasks_claim_began(struct tasks *tasks, struct job *job, int64_t now_ms);

/* Before the queue hears of it. True if the job is spent, and must not stay in the queue. */
bool tasks_claim_ended(struct tasks *tasks, struct job *job, const struct slot *slot,
                       const struct ended_message *ended, int64_t now_ms);

/* For a job that left without having a claim. */
void tasks_job_removed(struct tasks *tasks, struct job_id id, const char *reason);
