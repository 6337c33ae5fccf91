#include "classad/anatomy.h"

#include "classad/syntax/intern.h"
#include "classad/syntax/node.h"

static bool is_binary(const struct classad_expr *node, enum classad_operator op)
{
    return node->kind == NODE_BINARY && node->op == op;
}

static void add_clauses(const struct classad_expr *expr, GPtrArray *clauses)
{
    const struct classad_expr *node = classad_node_bare(expr);
    if (!is_binary(node, OP_AND)) {
        g_ptr_array_add(clauses, (void *)node);
        return;
    }
    add_clauses(node->children[0], clauses);
    add_clauses(node->children[1], clauses);
}

GPtrArray *classad_expr_clauses(const struct classad_expr *expr)
{
    GPtrArray *clauses = g_ptr_array_new();
    add_clauses(expr, clauses);
    return clauses;
}

static void add_terms(const struct classad_expr *expr, bool is_subtracted, GArray *terms)
{
    const struct classad_expr *node = classad_node_bare(expr);
    if (!is_binary(node, OP_ADD) && !is_binary(node, OP_SUBTRACT)) {
        g_array_append_vals(terms, &(struct classad_term){node, is_subtracted}, 1);
        return;
    }
    add_terms(node->children[0], is_subtracted, terms);
    add_terms(node->children[1], is_subtracted != (node->op == OP_SUBTRACT), terms);
}

GArray *classad_expr_terms(const struct classad_expr *expr)
{
    GArray *terms = g_array_new(false, false, sizeof(struct classad_term));
    add_terms(expr, false, terms);
    return terms;
}

/* What stands inside a record belongs to that, so none of this file looks there. */
static size_t open_children(const struct classad_expr *node)
{
    return node->kind == NODE_LITERAL || node->kind == NODE_RECORD ? 0 : node->count;
}

static void add_literals(const struct classad_expr *node, GHashTable *seen, GPtrArray *literals)
{
    if (node->kind == NODE_LITERAL && g_hash_table_add(seen, (void *)node))
        g_ptr_array_add(literals, (void *)node);
    for (size_t i = 0; i < open_children(node); i++)
        add_literals(node->children[i], seen, literals);
}

GPtrArray *classad_expr_literals(const struct classad_expr *expr)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GPtrArray *literals = g_ptr_array_new();
    add_literals(expr, seen, literals);
    return literals;
}

struct classad_reference classad_expr_as_reference(const struct classad_expr *expr)
{
    const struct classad_expr *node = classad_node_bare(expr);
    if (node->kind == NODE_NAME && classad_string_word(node->name) == WORD_NONE)
        return (struct classad_reference){node->name, CLASSAD_EITHER_SIDE};
    const struct classad_expr *scope =
        node->kind == NODE_SELECT ? classad_node_bare(node->children[0]) : NULL;
    enum classad_word word =
        scope && scope->kind == NODE_NAME ? classad_string_word(scope->name) : WORD_NONE;
    if (word != WORD_MY && word != WORD_TARGET)
        return (struct classad_reference){0};
    return (struct classad_reference){node->name,
                                      word == WORD_MY ? CLASSAD_MY_SIDE : CLASSAD_TARGET_SIDE};
}

static void add_references(const struct classad_expr *node, GHashTable *seen, GArray *references)
{
    struct classad_reference reference = classad_expr_as_reference(node);
    if (reference.name && g_hash_table_add(seen, (void *)reference.name))
        g_array_append_val(references, reference);
    for (size_t i = 0; !reference.name && i < open_children(node); i++)
        add_references(node->children[i], seen, references);
}

GArray *classad_expr_references(const struct classad_expr *expr)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(classad_name_hash, classad_name_equal);
    GArray *references = g_array_new(false, false, sizeof(struct classad_reference));
    add_references(expr, seen, references);
    return references;
}

/* One of the two pairs is set. */
struct alteration {
    const struct classad_expr *part, *with;
    const struct classad_string *from, *to;
};

static struct classad_expr *alter(const struct classad_expr *node, const struct alteration *change)
{
    if (node == change->part)
        return classad_expr_retain(change->with);
    if (node->kind == NODE_LITERAL || node->kind == NODE_RECORD)
        return classad_expr_retain(node);
    g_autoptr(GPtrArray) children =
        g_ptr_array_new_with_free_func((GDestroyNotify)classad_expr_release);
    for (size_t i = 0; i < node->count; i++)
        g_ptr_array_add(children, alter(node->children[i], change));
    bool is_renamed = change->from && node->name && classad_expr_as_reference(node).name &&
                      classad_string_same_folded(node->name, change->from);
    return classad_node(node->context, node->kind, node->op, is_renamed ? change->to : node->name,
                        (struct classad_expr **)children->pdata, children->len);
}

struct classad_expr *classad_expr_replace(const struct classad_expr *expr,
                                          const struct classad_expr *part,
                                          const struct classad_expr *with)
{
    return alter(expr, &(struct alteration){.part = part, .with = with});
}

struct classad_expr *classad_expr_rename(const struct classad_expr *expr,
                                         const struct classad_string *from,
                                         const struct classad_string *to)
{
    return alter(expr, &(struct alteration){.from = from, .to = to});
}

/* NULL if nothing is left. */
static struct classad_expr *rest_of(const struct classad_expr *node,
                                    const struct classad_expr *clause)
{
    const struct classad_expr *bare = classad_node_bare(node);
    if (!is_binary(bare, OP_AND))
        return bare == clause ? NULL : classad_expr_retain(node);
    OWNED(classad_expr) *left = rest_of(bare->children[0], clause);
    OWNED(classad_expr) *right = rest_of(bare->children[1], clause);
    if (!left || !right)
        return classad_expr_retain(left ? left : right);
    OWNED(classad_expr) *both = classad_node(node->context, NODE_BINARY, OP_AND, NULL,
                                             (struct classad_expr *[]){left, right}, 2);
    return node == bare ? classad_expr_retain(both)
                        : classad_node(node->context, NODE_PARENS, OP_NONE, NULL, &both, 1);
}

struct classad_expr *classad_expr_without(const struct classad_expr *expr,
                                          const struct classad_expr *clause)
{
    struct classad_expr *rest = rest_of(expr, clause);
    return rest ? rest : classad_expr_from_value(expr->context, classad_boolean(true));
}
