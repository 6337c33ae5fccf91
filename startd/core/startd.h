/* startd.h: the core of croft-startd: one machine's slots and the claims on them.
 *
 * The core stands between the negotiator, with which it exchanges the messages of message.h, and
 * a keeper, which runs jobs and outlives it. It is told what happened and when, answers with
 * actions in an outbox, and says when it next wants to work.
 *
 * It says nothing until it has been told both startd_keeper_ready() and startd_connected(). */
#pragma once

#include "common/config/settings.h"
#include "common/instant.h"
#include "common/message.h"

/* A hardware thread. Its core and its cache are any numbers that tell those apart. */
struct processor {
    uint32_t number; /* the kernel's */
    uint32_t core;
    uint32_t cache; /* the smallest that its core shares with another; or else as `core` */
    int32_t numa_node;
};

struct machine_description {
    const char *name;       /* the host's */
    struct resources total; /* MACHINE_RESOURCE_<name> replaces what this says of that kind */
    int64_t swap_kib;
    struct classad *facts; /* Arch, OpSys and so on: shared by all slots, and never changed */
    GArray *processors;    /* those that jobs may use, with neighbours together; or NULL */
    GPtrArray *gpus;       /* an ad of properties for each that was found, with its Id; or NULL */
};

/* What changes about a machine while it runs. */
struct machine_readings {
    double load_average;
    int32_t utc_offset_s;
};

struct startd_setup {
    struct resource_kinds *kinds;    /* must outlive the core */
    const struct settings *settings; /* the slots and startd sections; the same */
    struct machine_description machine;
    struct machine_readings readings;
    struct notes notes;
};

enum startd_action_kind {
    STARTD_SEND,      /* to the negotiator */
    STARTD_RUN,       /* answered by startd_job_started(), if it does, and startd_job_ended() */
    STARTD_INTERRUPT, /* send the job the signal that it chose to be stopped by */
    STARTD_KILL,
    STARTD_SUSPEND, /* until CONTINUE, INTERRUPT or KILL */
    STARTD_CONTINUE,
    STARTD_MEASURE,           /* answered by startd_job_measured(), or not at all */
    STARTD_MEASURE_WITH_DISK, /* the same */
    STARTD_RECORD,            /* keep this identity in place of the one that RUN gave */
    STARTD_FORGET,            /* drop the job's result */
    STARTD_LEASES, /* they have run down since `cut_off_ms`; or do not, if that is NEVER */
    STARTD_LEAVE,  /* for good: the deadline has come, or no job has */
};

struct run_order {
    struct claim_message claim;
    struct classad *slot;     /* as advertised */
    struct classad *identity; /* as in struct slot_claim */
    int64_t unattended_ms;    /* how long the job may run once its lease is running down */
};

struct record_order {
    struct claim_id id;
    struct classad *identity;
};

/* In a recorded identity: that PREEMPT has been true, and why the job will be held, if it will. */
#define IDENTITY_PREEMPTED "Preempted"
#define IDENTITY_HOLD_CODE "HoldReasonCode"

/* Of all a running job's processes. */
struct job_usage {
    int64_t at_ms;
    int64_t cpu_ms; /* since any fixed moment */
    int64_t resident_kib;
    int64_t image_kib;
    int64_t disk_kib; /* 0 unless it was asked for */
};

struct startd_action {
    enum startd_action_kind kind;
    union {
        struct message message;     /* SEND */
        struct run_order run;       /* RUN */
        struct record_order record; /* RECORD */
        int64_t cut_off_ms;         /* LEASES */
        struct claim_id id;         /* the others */
    };
};

struct startd;

/* NULL if the settings do not suit the machine; `err` then names the knob and its place. */
struct startd *startd_create(const struct startd_setup *setup, int64_t now_ms, struct error *err);
void startd_destroy(struct startd *startd);
DEFINE_OWNED(startd, startd_destroy)

/* Of struct startd_action; removing one clears it. Every step adds to it; the shell empties it. */
GArray *startd_outbox(struct startd *startd);

/* When startd_work() is next due. Any step may change it. */
int64_t startd_next_work_ms(const struct startd *startd);
void startd_work(struct startd *startd, int64_t now_ms);

/* Whether the policy looks at jobs that nobody has asked to evict. */
bool startd_watches_jobs(const struct startd_settings *settings);

/* A simulator need not pay for periodic updates while nothing reads the clocks in them. */
void startd_pause_updates(struct startd *startd, bool paused);

/* The policy sees these at once, and the slots show them from their next update on. */
void startd_observe(struct startd *startd, struct machine_readings readings);

/* Puts these, of struct bulletin, in place of the last, and advertises the slots that change. */
void startd_publish(struct startd *startd, const GPtrArray *bulletins, int64_t now_ms);

/* News of the negotiator. The core may take parts of `message`, which the caller still clears. */

void startd_connected(struct startd *startd, int64_t now_ms);
void startd_disconnected(struct startd *startd, int64_t now_ms);
void startd_receive(struct startd *startd, struct message *message, int64_t now_ms);

/* News of the keeper. On meeting one, the shell calls startd_adopt() for each job that it holds,
 * each followed by whichever of startd_job_started() and startd_job_ended() are true by now, and
 * then startd_keeper_ready(). News that is repeated changes nothing. */

/* `offer` is the job's run_order's and `identity` the last recorded; both NULL if they are lost. */
void startd_adopt(struct startd *startd, struct claim_id id, const struct claim_message *offer,
                  const struct classad *identity);

/* The keeper's jobs have been without a negotiator since `unattended_since_ms`. */
void startd_keeper_ready(struct startd *startd, int64_t unattended_since_ms, int64_t now_ms);

/* No job can start until a keeper is ready again, so the slots go offline. */
void startd_keeper_lost(struct startd *startd, int64_t now_ms);

/* `scratch_dir` may be NULL. */
void startd_job_started(struct startd *startd, struct claim_id id, const char *scratch_dir,
                        int64_t at_ms);
void startd_job_measured(struct startd *startd, struct claim_id id, const struct job_usage *usage);
void startd_job_ended(struct startd *startd, const struct ended_message *result);
