#include "classad/syntax/node.h"

#include "classad/eval/program.h"
#include "classad/syntax/intern.h"

static uint32_t mix(uint32_t hash, uint64_t part)
{
    uint64_t product = (part + hash) * UINT64_C(0x9E3779B97F4A7C15);
    return (uint32_t)(product >> 32) ^ hash * 31;
}

static guint node_hash(gconstpointer node)
{
    return ((const struct classad_expr *)node)->hash;
}

/* Strings and children are interned already, so their addresses stand for them. Reals compare by
 * their bits, which keeps 0.0 and -0.0 apart. */
static gboolean node_equal(gconstpointer left, gconstpointer right)
{
    const struct classad_expr *a = left, *b = right;
    if (a->kind != b->kind || a->op != b->op)
        return false;
    if (a->kind == NODE_LITERAL)
        return a->literal.type == b->literal.type && a->literal.integer == b->literal.integer &&
               a->literal.utc_offset_s == b->literal.utc_offset_s;
    return (a->kind == NODE_RECORD || a->name == b->name) && a->count == b->count &&
           memcmp(a->children, b->children, a->count * sizeof a->children[0]) == 0;
}

GHashTable *classad_node_table_create(void)
{
    return g_hash_table_new(node_hash, node_equal);
}

static struct classad *record_of(const struct classad_expr *node)
{
    struct classad *ad = classad_create(node->context);
    for (size_t i = 0; i < node->count; i += 2)
        classad_put(ad, (struct classad_attribute){node->children[i]->name, node->children[i + 1]});
    return ad;
}

static void adopt_parts(struct classad_expr *node)
{
    if (node->name)
        classad_string_retain(node->name);
    for (size_t i = 0; i < node->count; i++) {
        const struct classad_expr *child = classad_expr_retain(node->children[i]);
        node->depth = MAX(node->depth, MIN(child->depth + 1, UINT16_MAX));
        node->size = MIN((uint64_t)node->size + child->size, UINT32_MAX);
    }
    if (node->kind == NODE_RECORD)
        node->record = record_of(node);
}

struct classad_expr *classad_node(struct classad_context *context, enum node_kind kind,
                                  enum classad_operator op, const struct classad_string *name,
                                  struct classad_expr *const *children, size_t count)
{
    struct classad_expr *node = g_malloc(sizeof *node + count * sizeof node->children[0]);
    *node = (struct classad_expr){
        .context = context,
        .hash = mix(kind << 8 | op, (uintptr_t)name),
        .kind = kind,
        .op = op,
        .depth = 1,
        .size = 1,
        .name = name,
        .count = count,
    };
    for (size_t i = 0; i < count; i++) {
        node->children[i] = children[i];
        node->hash = mix(node->hash, (uintptr_t)children[i]);
    }
    struct classad_expr *known = g_hash_table_lookup(context->nodes, node);
    if (known) {
        g_free(node);
        return classad_expr_retain(known);
    }
    adopt_parts(node);
    g_hash_table_add(context->nodes, node);
    return classad_expr_retain(node);
}

/* A string in `value` must be interned. */
static struct classad_expr *literal_node(struct classad_context *context,
                                         struct classad_value value)
{
    struct classad_expr sought = {
        .context = context,
        .hash = mix(value.type, (uint64_t)value.integer),
        .kind = NODE_LITERAL,
        .depth = 1,
        .size = 1,
        .literal = value,
    };
    struct classad_expr *node = g_hash_table_lookup(context->nodes, &sought);
    if (!node) {
        node = g_memdup2(&sought, sizeof sought);
        if (value.type == CLASSAD_STRING)
            classad_string_retain(value.string);
        g_hash_table_add(context->nodes, node);
    }
    return classad_expr_retain(node);
}

static struct classad_expr *number_node(struct classad_context *context, struct classad_value value)
{
    size_t place = mix(value.type, (uint64_t)value.integer) >> (32 - RECENT_NUMBER_BITS);
    struct classad_expr **recent = &context->recent_numbers[place];
    if (!*recent || (*recent)->literal.type != value.type ||
        (*recent)->literal.integer != value.integer) {
        classad_expr_release(*recent);
        *recent = literal_node(context, value);
    }
    return classad_expr_retain(*recent);
}

static struct classad_expr *string_node(struct classad_context *context, const char *text,
                                        size_t length)
{
    const struct classad_string *string = classad_intern(context, text, length);
    struct classad_expr *node =
        literal_node(context, (struct classad_value){.type = CLASSAD_STRING, .string = string});
    classad_string_release(context, string);
    return node;
}

static GPtrArray *children_create(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)classad_expr_release);
}

static struct classad_expr *node_over(struct classad_context *context, enum node_kind kind,
                                      const GPtrArray *children)
{
    return classad_node(context, kind, OP_NONE, NULL, (struct classad_expr **)children->pdata,
                        children->len);
}

static struct classad_expr *list_node(struct classad_context *context,
                                      const struct classad_list *list)
{
    g_autoptr(GPtrArray) children = children_create();
    for (size_t i = 0; i < list->count; i++)
        g_ptr_array_add(children, list->exprs ? classad_expr_retain(list->exprs[i])
                                              : classad_expr_from_value(context, list->values[i]));
    return node_over(context, NODE_LIST, children);
}

struct classad_expr *classad_node_record(const struct classad *ad)
{
    struct classad_context *context = classad_context_of(ad);
    g_autoptr(GArray) attributes = classad_sorted(ad);
    g_autoptr(GPtrArray) children = children_create();
    for (size_t i = 0; i < attributes->len; i++) {
        struct classad_attribute attribute = g_array_index(attributes, struct classad_attribute, i);
        g_ptr_array_add(children,
                        classad_node(context, NODE_NAME, OP_NONE, attribute.name, NULL, 0));
        g_ptr_array_add(children, classad_expr_retain(attribute.expr));
    }
    return node_over(context, NODE_RECORD, children);
}

struct classad_expr *classad_expr_from_value(struct classad_context *context,
                                             struct classad_value value)
{
    switch (value.type) {
    case CLASSAD_UNDEFINED:
    case CLASSAD_ERROR:
        return literal_node(context, (struct classad_value){.type = value.type});
    case CLASSAD_INTEGER:
    case CLASSAD_REAL:
        return number_node(context, value);
    case CLASSAD_STRING:
        return string_node(context, value.string->text, value.string->length);
    case CLASSAD_LIST:
        return list_node(context, value.list);
    case CLASSAD_RECORD:
        return classad_node_record(value.record->ad);
    default:
        return literal_node(context, value);
    }
}

struct classad_expr *classad_expr_from_text(struct classad_context *context, const char *text)
{
    return string_node(context, text, strlen(text));
}

struct classad_expr *classad_expr_retain(const struct classad_expr *expr)
{
    struct classad_expr *node = (struct classad_expr *)expr;
    if (node)
        node->references++;
    return node;
}

static void release_parts(struct classad_expr *node)
{
    if (node->kind == NODE_LITERAL) {
        if (node->literal.type == CLASSAD_STRING)
            classad_string_release(node->context, node->literal.string);
        return;
    }
    if (node->kind == NODE_RECORD)
        classad_release(node->record);
    else if (node->name)
        classad_string_release(node->context, node->name);
    for (size_t i = 0; i < node->count; i++)
        classad_expr_release(node->children[i]);
}

void classad_expr_release(struct classad_expr *expr)
{
    if (!expr || --expr->references > 0)
        return;
    g_hash_table_remove(expr->context->nodes, expr);
    classad_program_destroy(expr->program);
    release_parts(expr);
    g_free(expr);
}

const struct classad_value *classad_expr_literal(const struct classad_expr *expr)
{
    return expr && expr->kind == NODE_LITERAL ? &expr->literal : NULL;
}

const struct classad_expr *classad_node_bare(const struct classad_expr *expr)
{
    while (expr->kind == NODE_PARENS)
        expr = expr->children[0];
    return expr;
}

static bool has_link(const struct classad_expr *expr, enum classad_operator op,
                     const struct classad_expr *link)
{
    expr = classad_node_bare(expr);
    return expr == link ||
           (expr->kind == NODE_BINARY && expr->op == op &&
            (has_link(expr->children[1], op, link) || has_link(expr->children[0], op, link)));
}

static struct classad_expr *in_parentheses(const struct classad_expr *expr)
{
    return classad_node(expr->context, NODE_PARENS, OP_NONE, NULL, (struct classad_expr **)&expr,
                        1);
}

struct classad_expr *classad_expr_chain(const struct classad_expr *expr, enum classad_chain chain,
                                        const struct classad_expr *link)
{
    enum classad_operator op = chain == CLASSAD_CHAIN_AND ? OP_AND : OP_ADD;
    if (has_link(expr, op, classad_node_bare(link)))
        return classad_expr_retain(expr);
    if (MAX(expr->depth, link->depth) + 2 > CLASSAD_MAX_EXPR_DEPTH)
        return NULL;
    OWNED(classad_expr) *left = in_parentheses(expr);
    OWNED(classad_expr) *right = in_parentheses(link);
    return classad_node(expr->context, NODE_BINARY, op, NULL,
                        (struct classad_expr *[]){left, right}, 2);
}
