#include "negotiator/core/steering.h"

#include "negotiator/core/inputs.h"

#define STEERED_RANK "SteeredRank"

/* How many of a job's attributes a rank is followed through. */
enum {
    REFERENCE_DEPTH = 3
};

const struct classad_expr *job_rank(const struct classad *job)
{
    const struct classad_expr *steered = classad_get(job, STEERED_RANK);
    return steered ? steered : classad_get(job, "Rank");
}

static bool is_place(const struct classad_string *name)
{
    for (int level = 0; level < PLACE_COUNT; level++)
        if (g_ascii_strcasecmp(name->text, locality_words[level].place) == 0)
            return true;
    return false;
}

static bool reads_places(const struct classad *job, const struct classad_expr *expr, int depth)
{
    if (!expr || depth == 0 || classad_expr_literal(expr))
        return false;
    const struct classad_dependencies *read = classad_expr_dependencies(expr);
    for (size_t i = 0; i < read->count; i++)
        if (is_place(read->names[i]) ||
            reads_places(job, classad_find(job, read->names[i]), depth - 1))
            return true;
    return false;
}

static bool ranks_places(const struct classad *job)
{
    return reads_places(job, classad_get(job, "Rank"), REFERENCE_DEPTH);
}

static void set_text(struct classad *job, const char *name, const GString *text)
{
    struct classad_error err;
    OWNED(classad_expr) *expr =
        classad_parse(classad_context_of(job), text->str, text->len, CLASSAD_SYNTAX_NEW, &err);
    classad_set(job, name, expr);
}

static void drop(struct classad *job, const char *name)
{
    if (classad_get(job, name))
        classad_remove(job, name);
}

/* A Rank that is no number counts as 0, and must not take the other terms with it. */
static const char *own_term(const struct classad *job)
{
    const struct classad_expr *own = classad_get(job, "Rank");
    return own && !classad_expr_literal(own) ? "(isError(MY.Rank + 0) ? 0 : (MY.Rank ?: 0))" : "0";
}

int steering_rank(struct steering *steering, struct classad *job)
{
    drop(job, STEERED_RANK);
    if (!steering->is_on) {
        if (ranks_places(job))
            classad_set_integer(job, STEERED_RANK, 0);
        return 0;
    }
    OWNED(inputs) *inputs = inputs_find(steering->catalogue, steering->atlas, job);
    if (!inputs)
        return 0;
    g_autoptr(GString) text = g_string_new(own_term(job));
    inputs_print_rank(inputs, text);
    set_text(job, STEERED_RANK, text);
    steering->is_in_use = true;
    return inputs_count(inputs);
}

static double own_rank_of(const struct classad *job, const struct classad *slot, int64_t now_ms)
{
    struct classad_env env = {job, slot, whole_seconds(now_ms)};
    return classad_number_or(classad_eval(classad_get(job, "Rank"), env), 0);
}

/* Gives the slot a name that no place has, of the type that a rank would compare its own with.
 * An empty one would not do: as a pattern, it matches everything. */
static void mask(struct classad *slot, const struct place *place, enum locality level)
{
    const struct classad_expr *name = place->name[level];
    if (name && classad_expr_literal(name)->type == CLASSAD_INTEGER)
        classad_set_integer(slot, locality_words[level].place, -1);
    else
        classad_set_string(slot, locality_words[level].place, "~");
}

/* The nearest level whose name alone raises the rank above that of the same slot with no names. So
 * a rank may have any form: ==, stringListMember(), regexp(). */
static enum locality level_by_rank(const struct classad *job, const struct slot *slot,
                                   const struct place *place, int64_t now_ms)
{
    OWNED(classad) *masked = classad_create_on(slot->ad);
    for (enum locality level = LOCALITY_MACHINE; level < LOCALITY_REMOTE; level++)
        mask(masked, place, level);
    double nameless = own_rank_of(job, masked, now_ms);
    enum locality level = LOCALITY_MACHINE;
    for (; level < LOCALITY_REMOTE; level++) {
        classad_set(masked, locality_words[level].place, place->name[level]);
        if (place->name[level] && own_rank_of(job, masked, now_ms) > nameless)
            break;
        mask(masked, place, level);
    }
    return level;
}

static bool find_reach(const struct steering *steering, const struct classad *job,
                       const struct inputs *inputs, const struct slot *slot, int64_t now_ms,
                       struct reach *reach)
{
    if (!inputs && !ranks_places(job))
        return false;
    const struct place *place = atlas_of_slot(steering->atlas, slot);
    *reach = inputs ? inputs_reach(inputs, place)
                    : (struct reach){.level = level_by_rank(job, slot, place, now_ms)};
    return true;
}

bool steering_reach(const struct steering *steering, const struct classad *job,
                    const struct slot *slot, int64_t now_ms, struct reach *reach)
{
    OWNED(inputs) *inputs = inputs_find(steering->catalogue, steering->atlas, job);
    return find_reach(steering, job, inputs, slot, now_ms, reach);
}

bool steering_arrive(const struct steering *steering, struct classad *job, const struct slot *slot,
                     int64_t now_ms, struct reach *reach)
{
    drop(job, STEERED_RANK);
    OWNED(inputs) *inputs = inputs_find(steering->catalogue, steering->atlas, job);
    if (!find_reach(steering, job, inputs, slot, now_ms, reach))
        return false;
    classad_set_string(job, "Locality", locality_words[reach->level].name);
    if (!inputs)
        return true;
    for (int level = 0; level < LOCALITY_COUNT; level++)
        classad_set_integer(job, locality_words[level].bytes, reach->bytes[level]);
    g_autoptr(GString) text = g_string_new(NULL);
    inputs_print_local(inputs, atlas_of_slot(steering->atlas, slot), text);
    set_text(job, LOCAL_DATA_FILES_ATTRIBUTE, text);
    return true;
}
