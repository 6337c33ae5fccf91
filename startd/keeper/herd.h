/* herd.h: the jobs that a keeper holds: those that a shepherd tends, and the spooled results.
 *
 * Shepherds are watched and signalled through pidfds, so those of an earlier keeper are no
 * different from its own, and a pid that has been reused is never touched. */
#pragma once

#include "common/daemon/daemon.h"
#include "startd/keeper/protocol.h"

struct herd_listener {
    void (*report)(void *arg, Keeper__Job *job);
    void *arg;
};

struct herd;

/* Adopts what is in the spool. `changes` is told when a job starts or ends. NULL on failure. */
struct herd *herd_create(struct daemon *daemon, struct herd_listener changes, struct error *err);

/* The jobs run on. */
void herd_destroy(struct herd *herd);
DEFINE_OWNED(herd, herd_destroy)

/* Tells `listener` of every job, running or over, with its record. */
void herd_list(struct herd *herd, struct herd_listener listener);

/* A shepherd has the settings that it was born with. After this, new jobs get new shepherds. */
void herd_renew(struct herd *herd);

guint herd_running(const struct herd *herd);

/* `run` has at least one argument. Does nothing if the job is held already. */
void herd_run(struct herd *herd, const Keeper__Run *run);

/* `order` is SHEPHERD_INTERRUPT or SHEPHERD_KILL. */
void herd_signal(struct herd *herd, struct claim_id id, int order);
void herd_signal_all(struct herd *herd, int order);

/* These do nothing unless the job runs. The last then returns false. */
void herd_suspend(struct herd *herd, struct claim_id id, bool suspended);
void herd_amend(struct herd *herd, const Keeper__Amendment *amendment);
void herd_visit(struct herd *herd, const Keeper__Visit *visit);
bool herd_measure(struct herd *herd, struct claim_id id, bool with_disk, Keeper__Usage *usage);

/* For the next keeper: since when the jobs have been unattended, or NEVER. */
void herd_note_unattended(struct herd *herd, int64_t since_ms);
int64_t herd_unattended_since_ms(const struct herd *herd);

/* Kills the jobs that may not be unattended for `unattended_ms`. Returns how long the next may,
 * or NEVER. */
int64_t herd_expire(struct herd *herd, int64_t unattended_ms);

/* Does nothing to a job that runs. */
void herd_forget(struct herd *herd, struct claim_id id);
