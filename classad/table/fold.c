/* fold.c: from an expression and the other ad to a term.
 *
 * Folding walks the expression as an evaluation would, but where that would read a row it notes
 * the attribute and goes on into every form that the attribute has in any row. It does no algebra:
 * `x || true` stays as it is, because x may be `error`. Only operators whose operands are all
 * known, or whose left side settles them, are carried out. */
#include "classad/eval/program.h"
#include "classad/table/inside.h"

enum {
    WORK_LIMIT = 50000,       /* nodes visited */
    DEPTH_LIMIT = 4000,       /* of our own recursion */
    STEPS_PER_PROJECTED = 16, /* attribute: it takes several tables' lookups */
};

enum side {
    IN_OTHER,
    IN_ROW,
};

struct fold {
    struct classad_table *table;
    const struct classad_query *query;
    bool sketches;
    int work;
    int depth;
    int nesting;
    int64_t steps; /* at least as many as the reference evaluator would take, for any one row */
    bool reads_clock;
    bool reads_other;
    bool gave_up;
};

static struct term *fold_node(struct fold *fold, const struct classad_expr *node, enum side side);

static enum side opposite(enum side side)
{
    return side == IN_ROW ? IN_OTHER : IN_ROW;
}

static struct term *give_up(struct fold *fold)
{
    fold->gave_up = true;
    return term_constant(fold->table, UNKNOWN_VALUE);
}

static struct term *compound(struct fold *fold, enum term_kind kind, enum classad_operator op,
                             struct term **children, uint32_t count)
{
    struct term outline = {kind, op, .children = children, .child_count = count,
                           .is_sketched = fold->sketches};
    return fold->sketches ? term_create(&fold->table->sketch, &outline)
                          : term_intern(fold->table, &outline);
}

static struct term *fold_literal(struct fold *fold, struct classad_value value)
{
    if (!fold->sketches || evaluation_string_bytes(value) > TERM_STRING_BYTES)
        return term_constant(fold->table, value);
    return term_create(&fold->table->sketch,
                       &(struct term){TERM_CONSTANT, .constant = value, .is_sketched = true});
}

static void note_inputs(struct opaque *opaque, const struct reach *reach)
{
    for (size_t i = 0; i < reach->attribute_count; i++) {
        if (i == REACH_ATTRIBUTES || reach->attributes[i]->too_many_forms)
            return;
        opaque->inputs[i] = reach->attributes[i];
    }
    opaque->input_count = reach->attribute_count;
}

static struct term *fold_opaque(struct fold *fold, const struct classad_expr *node, enum side side)
{
    struct classad_table *table = fold->table;
    struct reach reach = vocabulary_reach(&table->vocabulary, node, fold->query->other);
    OWNED(classad) *projection = reach.projection;
    fold->reads_other = true;
    if (!table_spend(table, classad_count(projection) * STEPS_PER_PROJECTED))
        return give_up(fold);
    if (reach.traits & (CLASSAD_READS_ANY_NAME | CLASSAD_VARIES))
        return term_constant(table, UNKNOWN_VALUE);

    bool reads_clock = reach.traits & CLASSAD_READS_CLOCK;
    fold->reads_clock |= reads_clock;
    fold->steps += OPAQUE_STEPS;
    struct opaque opaque = {node, projection, side == IN_ROW,
                            .now_s = reads_clock ? fold->query->now_s : 0};
    if (reach.row_bits == 0)
        return term_constant(table, term_opaque_value(table, &opaque, table->context->empty_ad));
    note_inputs(&opaque, &reach);
    return term_intern(
        table, &(struct term){.kind = TERM_OPAQUE, .opaque = &opaque, .reads = reach.row_bits});
}

static struct term *fold_attribute(struct fold *fold, const struct classad_expr *expr,
                                   enum side side)
{
    fold->steps += expr->size;
    if (fold->nesting == FOLD_NESTING)
        return give_up(fold);
    fold->nesting++;
    struct term *term = fold_node(fold, expr, side);
    fold->nesting--;
    return term;
}

/* A name, where to look for it next, and whether the opposite side comes after that. */
struct lookup {
    const struct classad_string *name;
    enum side side;
    bool falls_through;
};

static struct term *fold_lookup(struct fold *fold, struct lookup lookup);

static struct term *fold_absence(struct fold *fold, struct lookup lookup)
{
    if (classad_string_word(lookup.name) == WORD_CURRENT_TIME) {
        fold->reads_clock = true;
        return term_constant(fold->table, classad_integer(fold->query->now_s));
    }
    if (lookup.falls_through)
        return fold_lookup(fold, (struct lookup){lookup.name, opposite(lookup.side), false});
    return term_constant(fold->table, CLASSAD_UNDEFINED_VALUE);
}

/* A row takes only one of the branches, so the costliest counts. */
static struct term *fold_forms(struct fold *fold, const struct attribute *attribute,
                               struct lookup lookup, struct term *cell)
{
    struct term *children[2 + FORM_LIMIT] = {cell};
    int64_t steps_before = fold->steps;
    bool sketches = fold->sketches;
    fold->sketches = false; /* an attribute may need a column, for its index */
    children[1] = attribute->sometimes_absent ? fold_absence(fold, lookup)
                                              : term_constant(fold->table, CLASSAD_UNDEFINED_VALUE);
    for (size_t i = 0; i < attribute->forms->len; i++) {
        int64_t most_steps = fold->steps;
        fold->steps = steps_before;
        children[2 + i] = fold_attribute(fold, attribute->forms->pdata[i], IN_ROW);
        fold->steps = MAX(fold->steps, most_steps);
    }
    struct term *term = compound(fold, TERM_BY_FORM, OP_NONE, children, 2 + attribute->forms->len);
    fold->sketches = sketches;
    return term;
}

/* NULL if the attribute has too many forms to follow. */
static struct term *fold_lookup(struct fold *fold, struct lookup lookup)
{
    if (lookup.side == IN_OTHER) {
        fold->reads_other = true;
        const struct classad_expr *expr = classad_find(fold->query->other, lookup.name);
        return expr ? fold_attribute(fold, expr, IN_OTHER) : fold_absence(fold, lookup);
    }
    const struct attribute *attribute = vocabulary_consult(&fold->table->vocabulary, lookup.name);
    if (!attribute)
        return fold_absence(fold, lookup);
    if (attribute->too_many_forms)
        return NULL;
    size_t form_count = attribute->forms->len;
    if (!attribute->sometimes_absent && !attribute->sometimes_literal && form_count == 1)
        return fold_attribute(fold, attribute->forms->pdata[0], IN_ROW);
    struct term *cell = term_cell(fold->table, attribute);
    if (!attribute->sometimes_absent && form_count == 0)
        return cell;
    return fold_forms(fold, attribute, lookup, cell);
}

/* x, MY.x or TARGET.x; NULL for any other name or selection. */
static struct term *fold_reference(struct fold *fold, const struct classad_expr *node,
                                   enum side side)
{
    enum classad_word word = classad_string_word(node->name);
    if ((word != WORD_NONE && word != WORD_CURRENT_TIME) || node->name->length >= FREE_NAME_BYTES)
        return NULL;
    if (node->kind == NODE_NAME)
        return fold_lookup(fold, (struct lookup){node->name, side, true});
    const struct classad_expr *base = classad_node_bare(node->children[0]);
    enum classad_word scope = base->kind == NODE_NAME ? classad_string_word(base->name) : WORD_NONE;
    if (scope != WORD_MY && scope != WORD_TARGET)
        return NULL;
    return fold_lookup(
        fold, (struct lookup){node->name, scope == WORD_MY ? side : opposite(side), false});
}

static struct term *fold_operator(struct fold *fold, const struct classad_expr *node,
                                  enum side side)
{
    fold->steps += TERM_STRING_BYTES / BYTES_PER_STEP;
    struct term *left = fold_node(fold, node->children[0], side);
    if (left->kind == TERM_CONSTANT) {
        struct classad_value value = left->constant;
        if (value.type == TYPE_UNKNOWN ||
            (classad_is_lazy(node->op) && classad_short_circuits(node->op, &value)))
            return term_constant(fold->table, value);
    }
    struct term *right = node->count == 2 ? fold_node(fold, node->children[1], side) : left;
    if (left->kind == TERM_CONSTANT && right->kind == TERM_CONSTANT)
        return term_constant(fold->table, term_apply(node->op, left->constant, right->constant));
    return compound(fold, node->count == 2 ? TERM_BINARY : TERM_UNARY, node->op,
                    (struct term *[]){left, right}, node->count);
}

static struct term *fold_conditional(struct fold *fold, const struct classad_expr *node,
                                     enum side side)
{
    struct term *children[3] = {fold_node(fold, node->children[0], side)};
    if (children[0]->kind == TERM_CONSTANT) {
        struct classad_value condition = children[0]->constant;
        size_t choice = term_choice(TERM_CONDITIONAL, &condition);
        return choice ? fold_node(fold, node->children[choice], side)
                      : term_constant(fold->table, condition);
    }
    children[1] = fold_node(fold, node->children[1], side);
    children[2] = fold_node(fold, node->children[2], side);
    return compound(fold, TERM_CONDITIONAL, OP_NONE, children, 3);
}

static struct term *fold_node(struct fold *fold, const struct classad_expr *node, enum side side)
{
    if (fold->gave_up || ++fold->work > WORK_LIMIT || fold->depth == DEPTH_LIMIT)
        return give_up(fold);
    node = classad_node_bare(node);
    struct term *term = NULL;
    fold->depth++;
    if (node->kind == NODE_LITERAL)
        term = fold_literal(fold, node->literal);
    else if (node->kind == NODE_UNARY || node->kind == NODE_BINARY)
        term = fold_operator(fold, node, side);
    else if (node->kind == NODE_NAME || node->kind == NODE_SELECT)
        term = fold_reference(fold, node, side);
    else if (classad_is_conditional(node))
        term = fold_conditional(fold, node, side);
    fold->depth--;
    return term ? term : fold_opaque(fold, node, side);
}

static struct term *fold_query(struct fold *fold)
{
    const struct classad_query *query = fold->query;
    struct term *term = fold_attribute(fold, query->expr, query->row_is_my ? IN_ROW : IN_OTHER);
    return fold->gave_up || fold->steps > CLASSAD_MAX_STEPS ? NULL : term;
}

struct term *table_sketch(struct classad_table *table, const struct classad_query *query)
{
    classad_node_prefetch(query->expr);
    classad_arena_reset(&table->sketch);
    struct fold fold = {.table = table, .query = query, .sketches = true};
    return classad_hides_words(query->other) ? NULL : fold_query(&fold);
}

struct term *table_fold(struct classad_table *table, const struct classad_query *query)
{
    if (classad_hides_words(query->other))
        return NULL;
    struct classad_memo *memo = query->memo;
    if (memo && memo->generation == table->generation &&
        (!memo->reads_clock || memo->now_s == query->now_s))
        return memo->term;

    struct fold fold = {.table = table, .query = query};
    struct term *term = fold_query(&fold);
    if (memo && !(memo->shared && fold.reads_other))
        *memo = (struct classad_memo){memo->shared, term, table->generation, fold.reads_clock,
                                      query->now_s};
    return term;
}
