#include "classad/table/term.h"

#include "classad/eval/evaluation.h"
#include "classad/table/inside.h"

static uint32_t hash_of(const struct term *term)
{
    uint32_t hash = registry_hash_part(term->kind, term->op);
    if (term->kind == TERM_CONSTANT)
        return registry_hash_part(hash + term->constant.type, (uint64_t)term->constant.integer);
    if (term->kind == TERM_CELL)
        return registry_hash_part(hash, (uintptr_t)term->attribute);
    if (term->kind == TERM_OPAQUE)
        return registry_hash_part(
            registry_hash_part(classad_hash(term->opaque->other), (uintptr_t)term->opaque->expr),
            (uint64_t)term->opaque->now_s);
    for (size_t i = 0; i < term->child_count; i++)
        hash = registry_hash_part(hash, (uintptr_t)term->children[i]);
    return hash;
}

static bool same_opaque(const struct opaque *a, const struct opaque *b)
{
    return a->expr == b->expr && a->row_is_my == b->row_is_my && a->now_s == b->now_s &&
           classad_equal(a->other, b->other);
}

static bool term_equal(const void *left, const void *right)
{
    const struct term *a = left, *b = right;
    if (a->kind != b->kind || a->op != b->op || a->child_count != b->child_count)
        return false;
    if (a->kind == TERM_CONSTANT)
        return same_value(a->constant, b->constant);
    if (a->kind == TERM_CELL)
        return a->attribute == b->attribute;
    if (a->kind == TERM_OPAQUE)
        return same_opaque(a->opaque, b->opaque);
    return memcmp(a->children, b->children, a->child_count * sizeof a->children[0]) == 0;
}

static const struct opaque *keep_opaque(struct classad_table *table, const struct opaque *opaque)
{
    struct opaque *kept = classad_arena_take(&table->arena, sizeof *kept);
    *kept = *opaque;
    classad_expr_retain(kept->expr);
    classad_retain(kept->other);
    table->kept_bytes += KEPT_OBJECT_BYTES * (1 + classad_count(kept->other));
    return kept;
}

struct term *term_create(struct classad_arena *arena, const struct term *outline)
{
    struct term *term =
        classad_arena_take(arena, sizeof *term + outline->child_count * sizeof term->children[0]);
    *term = *outline;
    term->children = (struct term **)(term + 1);
    for (size_t i = 0; i < outline->child_count; i++) {
        term->children[i] = outline->children[i];
        term->reads |= outline->children[i]->reads;
    }
    return term;
}

struct term *term_intern(struct classad_table *table, const struct term *sought)
{
    uint32_t hash = hash_of(sought);
    struct term *term = classad_registry_find(&table->terms, hash, term_equal, sought);
    if (term)
        return term;

    term = term_create(&table->arena, sought);
    if (term->kind == TERM_OPAQUE) {
        term->opaque = keep_opaque(table, sought->opaque);
        term_burden(table, term);
    }
    classad_registry_add(&table->terms, hash, term);
    return term;
}

struct term *term_constant(struct classad_table *table, struct classad_value value)
{
    return term_intern(table,
                       &(struct term){.kind = TERM_CONSTANT, .constant = table_keep(table, value)});
}

struct term *term_cell(struct classad_table *table, const struct attribute *attribute)
{
    return term_intern(
        table, &(struct term){.kind = TERM_CELL, .attribute = attribute, .reads = attribute->bit});
}

void term_burden(struct classad_table *table, struct term *term)
{
    if (!term->is_burdened)
        g_ptr_array_add(table->burdened, term);
    term->is_burdened = true;
}

void term_finish(struct term *term)
{
    column_destroy(term->column);
    if (term->kind == TERM_OPAQUE) {
        classad_expr_release((struct classad_expr *)term->opaque->expr);
        classad_release((struct classad *)term->opaque->other);
    }
}

struct classad_value term_opaque_value(struct classad_table *table, const struct opaque *opaque,
                                       const struct classad *row)
{
    struct classad_env env = {
        .my = opaque->row_is_my ? row : opaque->other,
        .target = opaque->row_is_my ? opaque->other : row,
        .now_s = opaque->now_s,
    };
    struct classad_value value;
    if (!classad_eval_within(opaque->expr, env, CLASSAD_MAX_NESTING - FOLD_NESTING, OPAQUE_STEPS,
                             &value))
        return UNKNOWN_VALUE;
    return table_keep(table, value);
}

struct classad_value term_apply(enum classad_operator op, struct classad_value left,
                                struct classad_value right)
{
    if (left.type == TYPE_UNKNOWN)
        return left;
    if (op <= OP_COMPLEMENT)
        return classad_apply_unary(op, left);
    if (right.type != TYPE_UNKNOWN)
        return classad_apply_binary(op, left, right);
    return classad_is_lazy(op) && classad_short_circuits(op, &left) ? left : right;
}

size_t term_choice(enum term_kind kind, struct classad_value *first)
{
    if (kind == TERM_BY_FORM)
        return first->type == TYPE_FORM ? 1 + (size_t)first->integer : 0;
    if (first->type != TYPE_UNKNOWN)
        *first = classad_as_condition(*first);
    return first->type != CLASSAD_BOOLEAN ? 0 : first->integer ? 1 : 2;
}

/* An empty row's value is never asked for, but it has a place in every column. */
static struct classad_value cell_at(const struct attribute *attribute, const struct classad *row)
{
    if (!row)
        return CLASSAD_UNDEFINED_VALUE;
    const struct classad_expr *expr = classad_find(row, attribute->name);
    const struct classad_value *literal = classad_expr_literal(expr);
    if (literal)
        return evaluation_string_bytes(*literal) > TERM_STRING_BYTES ? UNKNOWN_VALUE : *literal;
    guint form = 0;
    bool known = g_ptr_array_find(attribute->forms, expr, &form);
    return (struct classad_value){.type = TYPE_FORM, .integer = known ? form + 1 : 0};
}

static struct classad_value work_out(struct classad_table *table, const struct term *term,
                                     size_t row)
{
    const struct classad *ad = table->ads->pdata[row];
    if (term->kind == TERM_CELL)
        return cell_at(term->attribute, ad);
    if (term->kind == TERM_OPAQUE)
        return ad ? term_opaque_value(table, term->opaque, ad) : CLASSAD_UNDEFINED_VALUE;

    struct classad_value first = term_at(table, term->children[0], row);
    if (term->kind == TERM_UNARY || first.type == TYPE_UNKNOWN)
        return term_apply(term->op, first, first);
    if (term->kind != TERM_BINARY) {
        size_t choice = term_choice(term->kind, &first);
        return choice ? term_at(table, term->children[choice], row) : first;
    }
    if (classad_is_lazy(term->op) && classad_short_circuits(term->op, &first))
        return first;
    return term_apply(term->op, first, term_at(table, term->children[1], row));
}

/* A job's requests come up in both Requirements, and a term is shared by all that spell it. */
struct classad_value term_at(struct classad_table *table, struct term *term, size_t row)
{
    if (term->kind == TERM_CONSTANT)
        return term->constant;
    if (!table_spend(table, 1))
        return UNKNOWN_VALUE;
    if (term->column && term->current_at == table->change_count && column_array(term->column))
        return column_array(term->column)[row];
    if (term->latest.row != row || term->latest.change_count != table->change_count)
        term->latest = (struct sighting){row, table->change_count, work_out(table, term, row)};
    return term->latest.value;
}
