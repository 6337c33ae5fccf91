/* accounts.h: submitters, and the priority that their past use has earned them.
 *
 * A submitter's real priority drifts towards the weight that it has running, half of the way in
 * each PRIORITY_HALFLIFE, and never below 0.5. Times its factor that is its effective priority, of
 * which less is better. Use is constant between changes, so one record per change is exact.
 *
 * In a group with shares by shape, a submitter has a stand-in in each shape, which holds its jobs
 * of that shape. They have lanes and use of their own, and the submitter's name and priority. */
#pragma once

#include "common/heap.h"
#include "common/message.h"
#include "negotiator/core/groups.h"
#include "queue/records.h"

/* What a submitter has run, without fading. It is shown, and decides nothing. */
struct past_use {
    double job_s;
    double weight_s;
    int64_t first_ms; /* these are 0 until something has run */
    int64_t last_ms;
};

/* What job_before() looks at. */
struct job_order {
    int32_t priority;
    int64_t queued_s;
    struct job_id id;
};

struct submitter {
    char *name; /* "group.user" or "user", without a domain */
    struct group *group;
    double factor;
    double real_priority;
    int64_t updated_ms;
    struct tally usage;
    struct past_use past;
    bool factor_is_set; /* for this submitter, and so not the configured one */
    bool unsaved;
    struct submitter *principal; /* itself, unless it is a stand-in */
    struct submitter *stand_ins; /* one for each of the group's shapes */

    /* waiting.c's */
    struct heap lanes;
    GQueue all_lanes; /* with those that are set aside */

    int64_t benched_until_ms; /* toll.c's */

    /* claim.c's */
    GQueue claims; /* the oldest first */
    GList in_running;
    struct job_order furthest;   /* no job of those claims comes after this */
    struct mean_run typical_run; /* of its jobs that declare no duration */

    double share;         /* of its group's allocation, at the last review */
    double lasting_share; /* what that tends to as priorities follow use */
    double excess;        /* preemption.c's */
};

struct accounts;

/* Reads back the stored priorities. NULL if it cannot. */
struct accounts *accounts_create(const struct negotiator_settings *settings, struct groups *groups,
                                 struct records records, struct error *err);
void accounts_destroy(struct accounts *accounts);

/* Each adds the submitter if it is new. One that has nothing running or waiting may be forgotten
 * by the next accounts_save(). */
struct submitter *accounts_named(struct accounts *accounts, const char *name, int64_t now_ms);
struct submitter *accounts_of_job(struct accounts *accounts, const struct classad *job,
                                  int64_t now_ms);

/* The one that holds that job of `submitter`'s: itself, or a stand-in. */
struct submitter *submitter_for_job(struct submitter *submitter, const struct classad *job,
                                    int64_t now_ms);

void accounts_set_factor(struct accounts *accounts, struct submitter *submitter, double factor);
void accounts_set_priority(struct accounts *accounts, struct submitter *submitter,
                           double real_priority, int64_t now_ms);

double accounts_effective_priority(const struct accounts *accounts, struct submitter *submitter,
                                   int64_t now_ms);

/* Charges the submitter and its group: `count` is 1 when a claim begins and -1 when it ends. */
void accounts_charge(struct accounts *accounts, struct submitter *submitter, double weight,
                     int count, int64_t now_ms);

/* Makes one of the adjustments that concern a submitter. On failure nothing has changed. */
bool accounts_adjust(struct accounts *accounts, const struct adjust_message *adjust, int64_t now_ms,
                     struct error *err);

/* By any spelling of its name; NULL if it has no account. */
struct submitter *accounts_find(const struct accounts *accounts, const char *name);

/* The node of the first submitter, in order of name, that is not before `name`; or NULL. */
GTreeNode *accounts_from(const struct accounts *accounts, const char *name);

/* The caller's ad of the submitter, with the attributes that condor_userprio has. */
struct classad *accounts_describe(const struct accounts *accounts, struct submitter *submitter,
                                  int64_t now_ms);

/* Must end each step of the core. */
void accounts_save(struct accounts *accounts, int64_t now_ms);

#define BEST_REAL_PRIORITY 0.5
