/* stage.h: a negotiator's core with a store in memory, a clock, and everyone else played by hand.
 */
#pragma once

#include "classad/eval.h"
#include "negotiator/core/negotiator.h"

/* Peers from FIRST_MACHINE up are administrators. */
enum {
    USER1 = 1,
    USER2,
    AGENT1,
    FIRST_MACHINE,
    PEER_LIMIT = FIRST_MACHINE + 64,
};

struct stage {
    struct negotiator_setup setup;
    struct memory_store *store; /* NULL on a forgetful stage */
    struct negotiator *negotiator;
    int64_t now_ms;
    GArray *heard; /* letters that the test has not taken yet */
};

struct stage *stage_create(const char *configuration);
struct stage *stage_create_forgetful(const char *configuration);
void stage_destroy(struct stage *stage);
DEFINE_OWNED(stage, stage_destroy)

/* A new core on what the store holds. Nothing unheard survives, and no machine is there. */
void stage_restart(struct stage *stage);

/* Each of the rest ends with the core having done all that is due. */
void stage_pass(struct stage *stage, int64_t seconds);

/* Clears `message`. */
void stage_send(struct stage *stage, peer_id from, struct message message);

/* `attributes` is the inside of a record, as in "Cpus = 4; Rack = 7". */
struct classad *stage_ad(const struct stage *stage, const char *attributes);

/* A machine of one partitionable slot, which says that it holds `claims`. */
void stage_join(struct stage *stage, peer_id machine, const char *attributes,
                const struct claim_id *claims, size_t claim_count);
void stage_leave(struct stage *stage, peer_id peer);

/* Returns the cluster. With `each`, the jobs have those attributes of their own. */
int32_t stage_offer(struct stage *stage, peer_id user, const char *shared, int count,
                    char *const *each);
int32_t stage_submit(struct stage *stage, peer_id user, const char *shared, int count);

void stage_start(struct stage *stage, peer_id machine, struct claim_id id);
void stage_end(struct stage *stage, peer_id machine, struct claim_id id,
               enum claim_outcome outcome);
void stage_exit(struct stage *stage, peer_id machine, struct claim_id id, int32_t exit_code);

/* Of evaluation, so far. */
uint64_t stage_steps(const struct stage *stage);

/* Returns the refusal, or "". */
char *stage_act(struct stage *stage, peer_id user, enum job_action action, struct job_id id);
char *stage_request(struct stage *stage, peer_id user, struct act_message act, struct job_id id);

/* The oldest letter of that kind, which must be there and becomes the caller's. */
struct letter stage_take(struct stage *stage, enum message_kind kind);

/* The claims, stops, evictions, reprieves and failures so far, as in "claim 1.0#1 stop 1.0#1", and
 * forgets them all. */
char *stage_news(struct stage *stage);

/* The value of the expression in each listed ad, separated by blanks. */
char *stage_list(struct stage *stage, enum query_subject subject, const char *text);
char *stage_list_period(struct stage *stage, enum query_subject subject, struct period period,
                        const char *text);

#define expect_text(produced, wanted)                                                              \
    do {                                                                                           \
        g_autofree char *text = produced;                                                          \
        g_assert_cmpstr(text, ==, wanted);                                                         \
    } while (0)

enum {
    N0 = FIRST_MACHINE,
    N1
};

#define JOB(cluster, proc) ((struct job_id){cluster, proc})
#define CLAIM(cluster, proc, attempt) ((struct claim_id){{cluster, proc}, attempt})
#define expect_news(wanted) expect_text(stage_news(stage), wanted)
#define expect_jobs(expr, wanted) expect_text(stage_list(stage, QUERY_JOBS, expr), wanted)
#define expect_history(expr, wanted) expect_text(stage_list(stage, QUERY_HISTORY, expr), wanted)
#define expect_slots(expr, wanted) expect_text(stage_list(stage, QUERY_SLOTS, expr), wanted)
#define expect_act(user, action, id, wanted) expect_text(stage_act(stage, user, action, id), wanted)

void add_stories(void);
void add_call_stories(void);
void add_room_tests(void);
void add_gang_stories(void);
void add_gang_storm(void);
void add_edit_stories(void);
void add_shape_stories(void);
void add_quota_stories(void);
void add_priority_stories(void);
void add_locality_stories(void);
void add_usage_stories(void);
void add_policy_stories(void);
void add_site_stories(void);
void add_costly_stories(void);
void add_black_hole_stories(void);
void add_overview_stories(void);
void add_why_stories(void);
void add_endurance_tests(void);
