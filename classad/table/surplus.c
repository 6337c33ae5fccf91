/* surplus.c: whether a term looks at some attributes only to see that there is enough of them. */
#include "classad/syntax/intern.h"
#include "classad/table/inside.h"

struct floors {
    const struct classad_floor *each;
    const struct attribute **attributes; /* NULL for one that no row has */
    size_t count;
    uint64_t bits;
};

static bool ignores_surplus(const struct floors *floors, const struct term *term);

/* The floor of the attribute whose value the term has wherever that is a number; or NULL. */
static const struct classad_floor *floor_under(const struct floors *floors, const struct term *term)
{
    for (size_t i = 0; term->kind == TERM_CELL && i < floors->count; i++)
        if (term->attribute == floors->attributes[i])
            return &floors->each[i];
    bool has_default =
        term->kind == TERM_BY_FORM || (term->kind == TERM_BINARY && term->op == OP_DEFAULT);
    if (!has_default || term->child_count != 2 || !ignores_surplus(floors, term->children[1]))
        return NULL;
    return floor_under(floors, term->children[0]);
}

/* A comparison whose outcome is the same from the floor up. */
static bool is_settled(const struct floors *floors, const struct term *term)
{
    if (term->kind != TERM_BINARY || term->op < OP_LESS || term->op > OP_GREATER_OR_EQUAL)
        return false;
    bool bound_is_left = term->children[0]->kind == TERM_CONSTANT;
    const struct term *bound = term->children[!bound_is_left];
    const struct classad_floor *floor = floor_under(floors, term->children[bound_is_left]);
    if (!floor || bound->kind != TERM_CONSTANT || bound->constant.type != CLASSAD_INTEGER)
        return false;
    bool bound_sides_with_above = bound_is_left
                                      ? term->op == OP_LESS_OR_EQUAL || term->op == OP_GREATER
                                      : term->op == OP_GREATER_OR_EQUAL || term->op == OP_LESS;
    return bound->constant.integer < floor->least ||
           (bound->constant.integer == floor->least && bound_sides_with_above);
}

static bool ignores_surplus(const struct floors *floors, const struct term *term)
{
    if (term->kind == TERM_CONSTANT)
        return term->constant.type != TYPE_UNKNOWN;
    if (term->kind == TERM_OPAQUE)
        return !(term->reads & floors->bits);
    if (term->kind == TERM_CELL)
        return !floor_under(floors, term);
    if (is_settled(floors, term))
        return true;
    for (size_t i = 0; i < term->child_count; i++)
        if (!ignores_surplus(floors, term->children[i]))
            return false;
    return true;
}

bool classad_table_ignores_surplus(struct classad_table *table, const struct classad_query *query,
                                   const struct classad_floor *floors, size_t count)
{
    table_refresh(table);
    const struct term *term = table_fold(table, query);
    struct floors all = {floors, g_newa(const struct attribute *, count), .count = count};
    for (size_t i = 0; i < count; i++) {
        const struct attribute *attribute = all.attributes[i] =
            vocabulary_find(&table->vocabulary, classad_name(table->context, floors[i].name));
        if (attribute && attribute->forms->len > 0)
            return false;
        all.bits |= attribute ? attribute->bit : 0;
    }
    return term && classad_rows_next(&table->irregular, 0) == CLASSAD_NO_ROW &&
           ignores_surplus(&all, term);
}
