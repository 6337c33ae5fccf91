#include "negotiator/core/circles.h"

#include <math.h>

#include "classad/eval.h"
#include "common/instant.h"
#include "negotiator/core/waiting.h"

/* How many of a job's attributes a rank is followed through. */
enum {
    TASTE_DEPTH = 4
};

struct circles {
    GHashTable *all;
    int64_t patience_ms;
};

static bool runs_out_sooner(const void *left, const void *right)
{
    const struct suitor *a = left, *b = right;
    int64_t a_ms = a->due_ms + a->patience_ms, b_ms = b->due_ms + b->patience_ms;
    return a_ms != b_ms ? a_ms < b_ms : job_before(a->job, b->job);
}

static bool is_keener(const void *left, const void *right)
{
    const struct suitor *a = ((const struct fan *)left)->suitor;
    const struct suitor *b = ((const struct fan *)right)->suitor;
    return a->best_rank != b->best_rank ? a->best_rank > b->best_rank : job_before(a->job, b->job);
}

static const struct heap_order deadline_order = {runs_out_sooner,
                                                 offsetof(struct suitor, deadline_place)};
static const struct heap_order fan_order = {is_keener, offsetof(struct fan, place)};

static guint circle_hash(gconstpointer key)
{
    const struct circle *circle = key;
    return g_direct_hash(circle->submitter) + 31 * (guint)circle->priority + (guint)circle->cores;
}

static gboolean circle_equal(gconstpointer left, gconstpointer right)
{
    const struct circle *a = left, *b = right;
    return a->submitter == b->submitter && a->priority == b->priority && a->cores == b->cores;
}

static void circle_destroy(void *doomed)
{
    struct circle *circle = doomed;
    while (circle->undue.head)
        g_free(g_queue_pop_head_link(&circle->undue)->data);
    g_hash_table_unref(circle->fans);
    g_free(circle);
}

struct circles *circles_create(int64_t patience_ms)
{
    struct circles *circles = g_new(struct circles, 1);
    *circles = (struct circles){
        g_hash_table_new_full(circle_hash, circle_equal, circle_destroy, NULL), patience_ms};
    return circles;
}

void circles_destroy(struct circles *circles)
{
    g_hash_table_unref(circles->all);
    g_free(circles);
}

struct taste {
    uint64_t hash;
    bool is_obscure; /* it may depend on more than went into the hash */
};

/* Expressions are interned, so jobs with equal ones have equal addresses. */
static void add_to_taste(struct taste *taste, const struct classad *job,
                         const struct classad_expr *expr, int depth)
{
    taste->hash = taste->hash * 31 + (uintptr_t)expr;
    if (!expr || classad_expr_literal(expr))
        return;
    const struct classad_dependencies *read = classad_expr_dependencies(expr);
    taste->is_obscure |= depth == 0 || (read->traits & CLASSAD_READS_ANY_NAME);
    for (size_t i = 0; i < read->count && !taste->is_obscure; i++)
        add_to_taste(taste, job, classad_find(job, read->names[i]), depth - 1);
}

static struct circle *circle_for(struct circles *circles, struct circle sought, struct taste taste)
{
    struct circle *circle = g_hash_table_lookup(circles->all, &sought);
    if (!circle) {
        circle = g_memdup2(&sought, sizeof sought);
        circle->first_taste = taste.hash;
        circle->by_deadline.order = &deadline_order;
        circle->fans = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        g_hash_table_add(circles->all, circle);
    }
    circle->tastes_differ |= taste.is_obscure || taste.hash != circle->first_taste;
    return circle;
}

static void fall_due(struct suitor *suitor, int64_t now_ms)
{
    suitor->due_ms = now_ms;
    heap_add(&suitor->circle->by_deadline, suitor);
}

void circles_join(struct circles *circles, struct job *job, const struct submitter *submitter,
                  int64_t cores, int64_t now_ms)
{
    const struct classad_expr *rank = job_rank(job->ad);
    int64_t patience_s = classad_integer_of(job->ad, "RankPatience", INT32_MAX);
    int64_t patience_ms = MIN(CLAMP(patience_s, 0, INT32_MAX) * MS_PER_S, circles->patience_ms);
    bool is_indifferent = !rank || classad_expr_literal(rank);
    if (circles->patience_ms == 0 || (is_indifferent && patience_ms == circles->patience_ms))
        return;
    struct taste taste = {0};
    add_to_taste(&taste, job->ad, rank, TASTE_DEPTH);
    struct circle *circle =
        circle_for(circles, (struct circle){submitter, job->priority, .cores = cores}, taste);
    struct suitor *suitor = job->suitor = g_new(struct suitor, 1);
    *suitor = (struct suitor){
        .job = job,
        .circle = circle,
        .in_age.data = suitor,
        .in_turn.data = suitor,
        .in_surveys.data = suitor,
        .patience_ms = patience_ms,
        .due_ms = NEVER,
        .surveyed_ms = NEVER,
    };
    g_queue_push_tail_link(&circle->unsurveyed, &suitor->in_surveys);

    /* One that was evicted or held has had its turn go by already. */
    const struct suitor *last = g_queue_peek_tail(&circle->by_age);
    if (last && job_before(job, last->job)) {
        g_queue_push_head_link(&circle->by_age, &suitor->in_age);
        fall_due(suitor, now_ms);
    } else {
        g_queue_push_tail_link(&circle->by_age, &suitor->in_age);
        g_queue_push_tail_link(&circle->undue, &suitor->in_turn);
    }
}

void circle_count_start(const struct job *job, int64_t now_ms)
{
    if (!job->suitor || !job->suitor->circle->undue.head)
        return;
    struct suitor *next = g_queue_pop_head_link(&job->suitor->circle->undue)->data;
    if (next->job)
        fall_due(next, now_ms);
    else
        g_free(next);
}

void circle_find_overdue(struct circle *circle, int most, int64_t now_ms)
{
    for (; most > 0; most--) {
        struct suitor *next = heap_first(&circle->by_deadline);
        if (!next || next->due_ms + next->patience_ms > now_ms)
            return;
        heap_remove(&circle->by_deadline, next);
        next->is_overdue = true;
        g_queue_push_tail_link(&circle->overdue, &next->in_turn);
    }
}

static void forget_favourites(struct suitor *suitor)
{
    struct circle *circle = suitor->circle;
    for (struct fan *fan = suitor->fans; fan && fan < suitor->fans + suitor->fan_count; fan++) {
        struct heap *fans = g_hash_table_lookup(circle->fans, GSIZE_TO_POINTER(fan->row));
        heap_remove(fans, fan);
        if (fans->count == 0)
            g_hash_table_remove(circle->fans, GSIZE_TO_POINTER(fan->row));
    }
    g_clear_pointer(&suitor->fans, g_free);
    g_queue_unlink(suitor->surveyed_ms == NEVER ? &circle->unsurveyed : &circle->surveyed,
                   &suitor->in_surveys);
}

void circles_leave(struct circles *circles, struct job *job)
{
    struct suitor *suitor = g_steal_pointer(&job->suitor);
    if (!suitor)
        return;
    struct circle *circle = suitor->circle;
    forget_favourites(suitor);
    g_queue_unlink(&circle->by_age, &suitor->in_age);
    bool is_due = suitor->due_ms != NEVER;
    if (suitor->is_overdue)
        g_queue_unlink(&circle->overdue, &suitor->in_turn);
    else if (is_due)
        heap_remove(&circle->by_deadline, suitor);
    else if (!job->claim)
        g_queue_unlink(&circle->undue, &suitor->in_turn);
    suitor->job = NULL;
    if (is_due || !job->claim)
        g_free(suitor);
    if (circle->by_age.length == 0)
        g_hash_table_remove(circles->all, circle);
}

void suitor_rank_changed(struct suitor *suitor)
{
    forget_favourites(suitor);
    suitor->surveyed_ms = NEVER;
    suitor->circle->tastes_differ = true;
    g_queue_push_tail_link(&suitor->circle->unsurveyed, &suitor->in_surveys);
}

void suitor_set_favourites(struct suitor *suitor, double rank,
                           const struct classad_rows *favourites, int64_t now_ms)
{
    struct circle *circle = suitor->circle;
    forget_favourites(suitor);
    g_queue_push_tail_link(&circle->surveyed, &suitor->in_surveys);
    suitor->surveyed_ms = now_ms;
    suitor->best_rank = rank;
    suitor->worst_rank = NAN;
    suitor->fan_count = classad_rows_count(favourites, SIZE_MAX);
    struct fan *fan = suitor->fans = g_new(struct fan, suitor->fan_count);
    CLASSAD_ROWS_EACH(row, favourites) {
        struct heap *fans = g_hash_table_lookup(circle->fans, GSIZE_TO_POINTER(row));
        if (!fans) {
            fans = g_memdup2(&(struct heap){.order = &fan_order}, sizeof *fans);
            g_hash_table_insert(circle->fans, GSIZE_TO_POINTER(row), fans);
        }
        *fan = (struct fan){suitor, .row = row};
        heap_add(fans, fan++);
    }
}

const struct heap *circle_fans(const struct circle *circle, size_t row)
{
    return g_hash_table_lookup(circle->fans, GSIZE_TO_POINTER(row));
}
