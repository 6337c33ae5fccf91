/* inside.h: what the files of this folder share. */
#pragma once

#include <inttypes.h>

#include "classad/eval.h"
#include "negotiator/core/claims.h"
#include "negotiator/core/tasks/tasks.h"
#include "queue/task/inputs.h"
#include "queue/task/products.h"
#include "queue/task/task.h"

#define TASK_SOURCE "task" /* in the catalogue */
#define GB (1024.0 * 1024 * 1024)

/* On the measured time, both in what a blank job offers and in what it is then given. */
#define TIME_MARGIN 1.5

/* A task is on each of these at most once. */
enum task_list {
    LIST_STIRRED,
    LIST_HELD_UP, /* until the store or the catalogue has caught up */
    LIST_THROTTLED,
    LIST_UNPUBLISHED,
    LIST_UNSAVED,
    TASK_LIST_COUNT,
};

enum hand_phase {
    HAND_BLANK,
    HAND_BOUND, /* it waits with its input, as a retry or a merge does */
    HAND_RUNNING,
    HAND_PHASE_COUNT,
};

/* Of the tasks of one group. */
struct crowd {
    struct task_throttle throttle;
    int64_t tasks; /* that are making jobs */
    int64_t jobs;
};

struct task {
    struct task_record is;
    struct tasks *tasks;
    char *dataset; /* of its outputs; NULL if it has none */
    struct group *group;
    struct crowd *crowd;
    bool is_in_crowd;
    struct shape shape; /* of the template */
    double uncut_weight;

    GQueue hands;
    int64_t count[TASK_ROLE_COUNT][HAND_PHASE_COUNT];
    GArray *followers; /* the ids of tasks that wait for its outputs */
    GArray *orphans;   /* units in slices whose workers left them unfinished */
    int64_t rover;     /* goes round the ready units, so that jobs begin at different ones */
    GList in_list[TASK_LIST_COUNT];
};

/* What is stored of a job. These are all numbers, and new ones go at the end. */
struct hand_record {
    int64_t role; /* an enum task_role */
    int64_t is_bound;
    int64_t serial;     /* of its latest run */
    int64_t failures;   /* of its input, in earlier jobs */
    int64_t strikes;    /* those of them in which no other file could have been to blame */
    int64_t memory_mib; /* for its successors, once it has been raised; else 0 */
    int64_t from, to;   /* the units that it may draw; or `to` ends its outputs or strays */
    int64_t events;     /* that it has done, or else was made for */
    int64_t drawn;      /* events, less those that it gave back untouched */
    int64_t is_reported;
    int64_t was_turned_away;
    int64_t is_timed; /* it was cut to end by a deadline */
    int64_t output_bytes, scratch_kib;
    int64_t blank_disk_kib, blank_duration_s; /* what it asked for before it was cut, or 0 */
    int64_t retracted_to; /* the end of the names that it tells the REGISTER hook are gone */
};

/* One of a task's jobs. The ledger, and not the job's ad, says what it holds. */
struct hand {
    struct holding holding; /* first: its holder, which is the job's id, serves as a key */
    struct job_id id;
    struct task *task;
    enum hand_phase phase;
    struct hand_record is;
    char *complaint; /* what its pilot last said was wrong */
    GList link;
};

struct tasks {
    struct claims *claims;
    struct queue *queue;
    struct farm *farm;
    struct groups *groups;
    struct catalogue *catalogue;
    const struct settings *settings;
    struct overlay *overlay;

    GTree *by_id;
    GHashTable *hands;
    struct crowd *crowds; /* by the index of the group */
    GQueue lists[TASK_LIST_COUNT];
    int64_t unthrottle_ms;
    bool has_failed; /* the store could not be read, so nothing is decided any more */

    struct {
        uint64_t client; /* as which the catalogue knows the change that is in hand; or 0 */
        int64_t task;
        bool unlists;
        int64_t end; /* of the outputs or names that it covers */
        int64_t pause_end_ms;
    } publishing;
};

static inline struct task_shelf task_shelf(const struct task *task, enum shelf_kind kind)
{
    return ledger_shelf(&task->is.ledger, kind, 0);
}

static inline bool task_has_any(const struct task *task, enum shelf_kind kind)
{
    return shelf_first(task_shelf(task, kind), 0, &(struct row){0});
}

static inline bool task_is_frozen(const struct task *task)
{
    return task->is.progress.state >= TASK_DONE && task->is.progress.state <= TASK_FAILED;
}

static inline bool task_draws_ranges(const struct task *task)
{
    return task->is.spec->range_events > 0;
}

static inline bool role_takes_units(int64_t role)
{
    return role < AS_MERGE;
}

static inline int64_t task_jobs_as(const struct task *task, enum task_role role)
{
    const int64_t *count = task->count[role];
    return count[HAND_BLANK] + count[HAND_BOUND] + count[HAND_RUNNING];
}

/* tasks.c */

struct task *task_adopt(struct tasks *tasks, struct task_record *record, int64_t now_ms);
struct task *tasks_find(const struct tasks *tasks, int64_t id);

/* By its number; or the user's of that name, or else the only one. NULL, with `err`, if none. */
struct task *tasks_named(const struct tasks *tasks, const char *user, const char *name,
                         struct error *err);

#define EACH_TASK(each, all)                                                                       \
    for (struct task * (each) = tasks_from(all, 0); each;                                          \
         (each) = tasks_from(all, (each)->is.id + 1))
struct task *tasks_from(const struct tasks *tasks, int64_t id);
bool task_is_visible(const struct task *task);

void task_enlist(struct task *task, enum task_list list);
struct task *tasks_take_first(struct tasks *tasks, enum task_list list);
void tasks_stir_all(struct tasks *tasks, enum task_list list);

/* Must follow every change to a task: it is saved, and looked at again. */
void task_changed(struct task *task);
void task_stir_followers(const struct task *task);

void task_set_reason(struct task *task, const char *format, ...) G_GNUC_PRINTF(2, 3);
void task_halt(struct task *task, enum task_halt halt, const char *reason);
void task_enter(struct task *task, enum task_state state, int64_t now_ms);

/* hands.c */

struct hand *hand_find(const struct tasks *tasks, struct job_id id);
struct hand *hand_add(struct task *task, struct job_id id, struct hand_record record);
void hand_enter(struct hand *hand, enum hand_phase phase);
void hand_save(struct hand *hand);
void hands_restore(struct task *task);

/* Returns its units or pieces to those that wait. */
void hand_give_back(struct hand *hand);

/* For one that holds nothing. The first leaves the store alone. */
void hand_free(struct hand *hand);
void hand_drop(struct hand *hand);

/* Removes its job. One that is running is dropped only when its claim ends. */
void hand_withdraw(struct hand *hand, const char *reason, int64_t now_ms);

/* intake.c */

bool intake_submit(struct tasks *tasks, const struct asker *asker, int64_t *upload,
                   const struct task_message *part, struct task **accepted, struct error *err);
void intake_step(struct task *task, int64_t now_ms);

/* False if it is split by event and has a file whose events are not counted. To take that for one
 * event would quietly leave out all its others. */
bool intake_check_counts(const struct task *task, struct error *err);

/* Whether its units may be cut, though perhaps more are to come. */
bool intake_allows_work(const struct task *task);

/* family.c. An output is given by its number. */

/* False if a child that has read that output is still reading. */
bool family_check_readers(const struct task *parent, int64_t output, struct error *err);
void family_note_remake(const struct task *parent, int64_t output);

/* Whether its parent has, or may yet have, outputs that it has not read and may. */
bool family_has_more_input(const struct task *child);

/* sizing.c */

/* The most that one job takes. */
struct budget {
    double events;
    double bytes;
    int64_t files;
};

struct budget sizing_budget(const struct task *task, enum task_role role);
double sizing_units_per_job(const struct task *task, enum task_role role);

/* Of the least job that is worth making. */
double sizing_least_events(const struct task *task, enum task_role role);

/* In a job of the template's cores. 0 while that is not known. */
double sizing_event_s(const struct task *task);

int64_t sizing_scratch_kib(const struct task *task, double events);
double sizing_events_in_scratch(const struct task *task, int64_t scratch_kib);

/* For a job of that many cores. */
int64_t sizing_memory_mib(const struct task *task, int64_t cores);

/* After a memory kill. No more than some slot has, and so perhaps no more than before. */
int64_t sizing_more_memory_mib(const struct tasks *tasks, int64_t had_mib);

struct usage {
    int64_t wall_ms;
    int64_t cores;
    int64_t peak_mib;
};

void sizing_learn(struct task *task, const struct hand *hand, struct usage usage);
void sizing_learn_memory(struct task *task, struct usage usage);

/* making.c */

/* The caller's ad for jobs in that role. */
struct classad *making_template(const struct task *task, enum task_role role);

/* Adds a clause, in new syntax, to its Requirements. */
void making_require(struct classad *job, const char *text);

/* Queues one job from `shared`, which it may change. NULL if that cannot be done now. */
struct hand *making_one(struct task *task, struct classad *shared, struct hand_record record,
                        int64_t now_ms);

/* Brings the number of blank jobs, and the group's demand, into line with the work that is left. */
void making_top_up(struct task *task, int64_t now_ms);

/* How many jobs of one role the task may keep waiting. */
int64_t making_share(const struct task *task);

/* cutting.c */

/* The same units, parted at the ends of files. The array of struct run is the caller's. */
GArray *cutting_by_file(const struct task *task, const GArray *runs);

/* When the room that a claim has on that slot goes away, or NEVER. */
int64_t cutting_deadline_ms(const struct slot *slot);

/* Undoes what was done to a blank job's ad. */
void cutting_undo(struct hand *hand, struct classad *job);

/* orders.c */

/* Writes into the job's ad what its pilot is to do. */
void orders_give(struct hand *hand, struct classad *job, const struct placement *placement);

/* Of an input file on that machine, or else the best that is known for others. The caller frees it.
 */
char *orders_path_of(const struct task *task, const char *name, const char *machine);

/* Takes out again what is too long to be kept. */
void orders_trim(struct classad *job);

/* Draws the job towards the files of those units. */
void orders_name_data(const struct task *task, const GArray *runs, struct classad *job);

/* ending.c */

/* For a range that has been settled, and did not succeed. `why` may be NULL. */
void ending_charge_range(struct task *task, struct run run, const char *why);

/* yield.c */

/* Takes the result of units that have been settled. `outputs` may be NULL. */
void yield_accept(struct task *task, GArray *runs, int64_t events, GArray *outputs);

/* For units that have just been done or failed: their slice may now be whole. */
void yield_check_ripeness(struct task *task, struct run units);

void yield_make_merges(struct task *task, bool takes_all, int64_t now_ms);
void yield_accept_merge(struct hand *hand, GArray *outputs);
void yield_give_up_merge(struct hand *hand, const char *why);

/* To another merge job, or with NULL back to those that wait. */
void yield_pass_pieces(struct hand *from, const struct hand *to);

/* Has the closing job delete it from the output directory. */
void yield_note_stray(struct task *task, const char *name);

/* Makes the units of an output ready again. False if there is no such output. */
bool yield_remake(struct task *task, int64_t number);

/* closing.c */

/* The program for "REGISTER" or "FREEZE", or NULL. */
const char *closing_hook(const struct task *task, const char *point);

/* Makes merges and the jobs that come after them, and ends the task when nothing is left. */
void closing_advance(struct task *task, int64_t now_ms);

/* For a job that registers or closes, and has succeeded. */
void closing_errand_done(const struct hand *hand);

/* publishing.c */

bool publishing_is_behind(const struct task *task);
int64_t publishing_due_ms(const struct tasks *tasks);
void publishing_work(struct tasks *tasks, int64_t now_ms);

/* scouting.c */

/* How many more may be cut. */
int64_t scouting_wanted(const struct task *task);

/* Releases the task, or breaks it, once the scouts have shown which. */
void scouting_judge(struct task *task, int64_t now_ms);
void scouting_release(struct task *task, int64_t now_ms);

/* views.c */

struct classad *views_task(const struct task *task, int64_t now_ms);
bool views_page(struct tasks *tasks, const struct asker *asker, const struct task_message *request,
                struct page *page, struct error *err);

/* Keeps a record of one run of a job. `failure` may be NULL. */
void views_record_stay(const struct hand *hand, const struct slot *slot,
                       const struct ended_message *ended, struct usage usage, const char *outcome,
                       const char *failure);
