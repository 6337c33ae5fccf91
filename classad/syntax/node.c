#include "classad/syntax/node.h"

#include "classad/eval/program.h"
#include "classad/syntax/intern.h"

enum {
    PREFETCH_NODES = 64
};

/* A node that may not exist yet. */
struct outline {
    enum node_kind kind;
    enum classad_operator op;
    const struct classad_string *name;
    struct classad_expr *const *children;
    size_t count;
};

/* Strings and children are interned already, so their addresses stand for them. */
static bool has_outline(const void *item, const void *sought)
{
    const struct classad_expr *node = item;
    const struct outline *outline = sought;
    if (node->kind != outline->kind || node->op != outline->op || node->count != outline->count)
        return false;
    for (size_t i = 0; i < node->count; i++)
        if (node->children[i] != outline->children[i])
            return false;
    return node->kind == NODE_RECORD || node->name == outline->name;
}

/* Reals compare by their bits, which keeps 0.0 and -0.0 apart. */
static bool has_value(const void *item, const void *sought)
{
    const struct classad_expr *node = item;
    const struct classad_value *value = sought;
    return node->kind == NODE_LITERAL && node->literal.type == value->type &&
           node->literal.integer == value->integer &&
           node->literal.utc_offset_s == value->utc_offset_s;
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

static struct classad_expr *node_create(struct classad_context *context,
                                        const struct outline *outline, uint32_t hash)
{
    struct classad_expr *node = g_malloc(sizeof *node + outline->count * sizeof node->children[0]);
    *node = (struct classad_expr){
        .context = context,
        .hash = hash,
        .kind = outline->kind,
        .op = outline->op,
        .depth = 1,
        .size = 1,
        .name = outline->name,
        .count = outline->count,
    };
    for (size_t i = 0; i < outline->count; i++)
        node->children[i] = outline->children[i];
    adopt_parts(node);
    context->node_count++;
    return node;
}

static struct classad_expr *find(const struct classad_context *context,
                                 const struct outline *outline, uint32_t hash)
{
    bool may_be_registered = true;
    for (size_t i = outline->count; i-- > 0;) {
        const struct classad_expr *child = outline->children[i];
        if (child->heir && has_outline(child->heir, outline))
            return child->heir;
        may_be_registered &= child->had_registered_parent;
    }
    return may_be_registered ? classad_registry_find(&context->nodes, hash, has_outline, outline)
                             : NULL;
}

/* The first of the children with that heir, or NULL. */
static struct classad_expr *with_heir(struct classad_expr *const *children, size_t count,
                                      const struct classad_expr *heir)
{
    for (size_t i = 0; i < count; i++)
        if (children[i]->heir == heir)
            return children[i];
    return NULL;
}

static void lodge(struct classad_expr *node, const struct outline *outline)
{
    struct classad_expr *heirless = with_heir(outline->children, outline->count, NULL);
    if (heirless) {
        heirless->heir = node;
        return;
    }
    for (size_t i = 0; i < outline->count; i++)
        outline->children[i]->had_registered_parent = true;
    classad_registry_add(&node->context->nodes, node->hash, node);
}

struct classad_expr *classad_node(struct classad_context *context, enum node_kind kind,
                                  enum classad_operator op, const struct classad_string *name,
                                  struct classad_expr *const *children, size_t count)
{
    struct outline outline = {kind, op, name, children, count};
    uint32_t hash = registry_hash_part(kind << 8 | op, (uintptr_t)name);
    if (kind == NODE_NAME) {
        struct interned *interned = (struct interned *)name;
        if (!interned->as_name)
            interned->as_name = node_create(context, &outline, hash);
        return classad_expr_retain(interned->as_name);
    }
    for (size_t i = 0; i < count; i++)
        hash = registry_hash_part(hash, (uintptr_t)children[i]);
    struct classad_expr *node = find(context, &outline, hash);
    if (!node) {
        node = node_create(context, &outline, hash);
        lodge(node, &outline);
    }
    return classad_expr_retain(node);
}

static uint32_t literal_hash(struct classad_value value)
{
    return registry_hash_part(value.type, (uint64_t)value.integer);
}

static struct classad_expr *literal_create(struct classad_context *context,
                                           struct classad_value value)
{
    struct classad_expr *node = g_new(struct classad_expr, 1);
    *node = (struct classad_expr){
        .context = context,
        .hash = literal_hash(value),
        .kind = NODE_LITERAL,
        .depth = 1,
        .size = 1,
        .literal = value,
    };
    context->node_count++;
    return node;
}

/* For any literal but a string. */
static struct classad_expr *literal_node(struct classad_context *context,
                                         struct classad_value value)
{
    struct classad_expr *node =
        classad_registry_find(&context->nodes, literal_hash(value), has_value, &value);
    if (!node) {
        node = literal_create(context, value);
        classad_registry_add(&context->nodes, node->hash, node);
    }
    return classad_expr_retain(node);
}

static struct classad_expr *number_node(struct classad_context *context, struct classad_value value)
{
    size_t place = literal_hash(value) >> (32 - RECENT_NUMBER_BITS);
    struct classad_expr **recent = &context->recent_numbers[place];
    if (!*recent || (*recent)->literal.type != value.type ||
        (*recent)->literal.integer != value.integer) {
        classad_expr_release(*recent);
        *recent = literal_node(context, value);
    }
    return classad_expr_retain(*recent);
}

struct classad_expr *classad_node_string(struct classad_context *context, const char *text,
                                         size_t length)
{
    const struct classad_string *string = classad_intern(context, text, length);
    struct interned *interned = (struct interned *)string;
    if (interned->as_literal)
        classad_string_release(context, string);
    else
        interned->as_literal = literal_create(
            context, (struct classad_value){.type = CLASSAD_STRING, .string = string});
    return classad_expr_retain(interned->as_literal);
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
        return classad_node_string(context, value.string->text, value.string->length);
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
    return classad_node_string(context, text, strlen(text));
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

static void dislodge(struct classad_expr *node)
{
    struct classad_expr *child =
        node->kind == NODE_LITERAL ? NULL : with_heir(node->children, node->count, node);
    if (child)
        child->heir = NULL;
    else if (node->kind == NODE_NAME)
        ((struct interned *)node->name)->as_name = NULL;
    else if (node->kind == NODE_LITERAL && node->literal.type == CLASSAD_STRING)
        ((struct interned *)node->literal.string)->as_literal = NULL;
    else
        classad_registry_remove(&node->context->nodes, node->hash, node);
}

void classad_expr_release(struct classad_expr *expr)
{
    if (!expr || --expr->references > 0)
        return;
    expr->context->node_count--;
    dislodge(expr);
    classad_program_destroy(expr->program);
    release_parts(expr);
    g_free(expr);
}

const struct classad_value *classad_expr_literal(const struct classad_expr *expr)
{
    return expr && expr->kind == NODE_LITERAL ? &expr->literal : NULL;
}

void classad_node_prefetch(const struct classad_expr *expr)
{
    const struct classad_expr *queue[PREFETCH_NODES];
    queue[0] = expr;
    for (size_t next = 0, count = 1; next < count; next++) {
        const struct classad_expr *node = queue[next];
        if (node->kind == NODE_LITERAL) {
            if (node->literal.type == CLASSAD_STRING)
                __builtin_prefetch(node->literal.string);
            continue;
        }
        for (size_t i = 0; i < node->count && count < PREFETCH_NODES; i++) {
            queue[count++] = node->children[i];
            __builtin_prefetch(&node->children[i]->hash);
            __builtin_prefetch(node->children[i]->children);
        }
    }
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
