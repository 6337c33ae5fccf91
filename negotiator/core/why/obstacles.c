#include "negotiator/core/why/obstacles.h"

#include <math.h>

#include "common/spelling.h"

enum {
    OBSTACLE_LIMIT = 32,
    REFERENCE_DEPTH = 8, /* of attributes that a clause is followed into */
};

struct meeting meeting_of(struct farm *farm, const struct classad *job, struct slot *slot,
                          enum slot_view view, int64_t now_ms)
{
    if (view == WHEN_EMPTY)
        return (struct meeting){job, classad_base(slot->ad), slot->total, farm->kinds, now_ms};
    return (struct meeting){job, farm_slot_ad(farm, slot), slot_room(slot).free, farm->kinds,
                            now_ms};
}

const void *obstacle_key(const struct obstacle *obstacle, const struct resource_kinds *kinds)
{
    if (obstacle->clause) /* both sides may have the same one */
        return (const char *)obstacle->clause + (obstacle->kind == OBSTACLE_SLOT_CLAUSE);
    const struct resource_kind *kind = &kinds->kind[obstacle->resource];
    return obstacle->kind == OBSTACLE_SIZE ? kind->name : kind->request;
}

struct classad_env obstacle_env(const struct obstacle *obstacle, const struct meeting *meeting)
{
    bool is_jobs = obstacle->kind != OBSTACLE_SLOT_CLAUSE;
    return (struct classad_env){is_jobs ? meeting->job : meeting->slot,
                                is_jobs ? meeting->slot : meeting->job,
                                whole_seconds(meeting->now_ms)};
}

static bool is_mine(struct classad_reference reference, const struct classad *my)
{
    return reference.side == CLASSAD_MY_SIDE ||
           (reference.side == CLASSAD_EITHER_SIDE && classad_find(my, reference.name));
}

bool obstacle_reads_job(const struct obstacle *obstacle, const struct meeting *meeting,
                        struct classad_reference reference)
{
    return is_mine(reference, obstacle_env(obstacle, meeting).my) ==
           (obstacle->kind == OBSTACLE_JOB_CLAUSE);
}

struct classad_value meeting_slot_value(const struct meeting *meeting,
                                        const struct classad_string *name)
{
    struct classad_env env = {meeting->slot, meeting->job, whole_seconds(meeting->now_ms)};
    return classad_eval(classad_find(meeting->slot, name), env);
}

bool obstacle_is_comparison(const struct obstacle *obstacle, const struct meeting *meeting,
                            const struct classad_string **name, const struct classad_expr **literal)
{
    g_autoptr(GArray) references = classad_expr_references(obstacle->clause);
    g_autoptr(GPtrArray) literals = classad_expr_literals(obstacle->clause);
    if (references->len != 1 || literals->len != 1)
        return false;
    struct classad_reference reference = g_array_index(references, struct classad_reference, 0);
    *name = reference.name;
    *literal = literals->pdata[0];
    return !obstacle_reads_job(obstacle, meeting, reference);
}

/* From 0 to 1: how far the slot is from what a clause of the job's asks. */
static double remoteness(const struct obstacle *obstacle, const struct meeting *meeting)
{
    const struct classad_string *name;
    const struct classad_expr *literal;
    if (!obstacle_is_comparison(obstacle, meeting, &name, &literal))
        return 1;
    struct classad_value asked = *classad_expr_literal(literal),
                         had = meeting_slot_value(meeting, name);
    double distance = fabs(classad_number_or(asked, NAN) - classad_number_or(had, NAN));
    if (asked.type == CLASSAD_STRING && had.type == CLASSAD_STRING)
        distance = (double)spelling_distance(asked.string->text, had.string->text);
    return isfinite(distance) ? distance / (distance + 1 + fabs(classad_number_or(asked, 0))) : 1;
}

bool obstacle_is_quarantine(const struct obstacle *obstacle, const struct meeting *meeting)
{
    return obstacle->kind == OBSTACLE_SLOT_CLAUSE &&
           g_str_equal(obstacle->attribute, "Requirements") &&
           classad_get(meeting->slot, "QuarantineReason") &&
           !classad_expr_as_reference(obstacle->clause).name;
}

static double effort_of_clause(const struct obstacle *obstacle, const struct meeting *meeting)
{
    if (obstacle->kind == OBSTACLE_JOB_CLAUSE)
        return 1 + remoteness(obstacle, meeting);
    g_autoptr(GArray) references = classad_expr_references(obstacle->clause);
    for (guint i = 0; i < references->len; i++)
        if (obstacle_reads_job(obstacle, meeting,
                               g_array_index(references, struct classad_reference, i)))
            return 2;
    return 2 * SUBMITTERS_EFFORT;
}

static uint64_t steps_so_far(const struct meeting *meeting)
{
    return classad_context_effort(classad_context_of(meeting->job))->steps;
}

/* Clause by clause, an expression may take no more work than it may as a whole. `in` has the kind
 * and the attribute. */
static void add_false_clauses(const struct meeting *meeting, struct obstacle in, int depth,
                              uint64_t last_step, GArray *obstacles)
{
    struct classad_env env = obstacle_env(&in, meeting);
    const struct classad_expr *whole = classad_get(env.my, in.attribute);
    g_autoptr(GPtrArray) clauses = whole ? classad_expr_clauses(whole) : g_ptr_array_new();
    for (guint i = 0; i < clauses->len && obstacles->len < OBSTACLE_LIMIT; i++) {
        struct obstacle obstacle = {in.kind, .clause = clauses->pdata[i],
                                    .attribute = in.attribute};
        if (steps_so_far(meeting) > last_step)
            return;
        if (classad_is_true(classad_eval(obstacle.clause, env)))
            continue;
        struct classad_reference reference = classad_expr_as_reference(obstacle.clause);
        const struct classad_expr *meant = reference.name && is_mine(reference, env.my)
                                               ? classad_find(env.my, reference.name)
                                               : NULL;
        if (meant && !classad_expr_literal(meant) && depth > 0) {
            obstacle.attribute = reference.name->text;
            add_false_clauses(meeting, obstacle, depth - 1, last_step, obstacles);
        } else {
            obstacle.effort = effort_of_clause(&obstacle, meeting);
            g_array_append_val(obstacles, obstacle);
        }
    }
}

/* Raises each amount of the slot's that is too little. */
static void add_shortfalls(const struct meeting *meeting, GArray *obstacles)
{
    struct classad_env env = {meeting->job, classad_base(meeting->slot),
                              whole_seconds(meeting->now_ms)};
    for (int kind = 0; kind < meeting->kinds->count; kind++) {
        const struct resource_kind *names = &meeting->kinds->kind[kind];
        struct obstacle obstacle = {OBSTACLE_SIZE, kind, .had = meeting->room.amount[kind],
                                    .effort = 1};
        if (!shape_request(meeting->kinds, kind, env, &obstacle.wanted))
            obstacle.kind = OBSTACLE_REQUEST;
        else if (obstacle.wanted <= obstacle.had)
            continue;
        else
            obstacle.effort =
                2 - (double)obstacle.had / (double)obstacle.wanted + (obstacle.had == 0);
        classad_set_integer(meeting->slot, names->name, MAX(obstacle.wanted, obstacle.had));
        g_array_append_val(obstacles, obstacle);
    }
}

GArray *obstacles_find(const struct meeting *meeting)
{
    GArray *obstacles = g_array_new(false, false, sizeof(struct obstacle));
    OWNED(classad) *grown = classad_create_on(meeting->slot);
    struct meeting roomy = *meeting;
    roomy.slot = grown;
    add_shortfalls(&roomy, obstacles);
    if (obstacles->len > 0 && obstacle_at(obstacles, 0)->kind == OBSTACLE_REQUEST)
        return obstacles;
    for (enum obstacle_kind kind = OBSTACLE_JOB_CLAUSE; kind <= OBSTACLE_SLOT_CLAUSE; kind++)
        add_false_clauses(&roomy, (struct obstacle){kind, .attribute = "Requirements"},
                          REFERENCE_DEPTH, steps_so_far(meeting) + CLASSAD_MAX_STEPS, obstacles);
    return obstacles;
}
