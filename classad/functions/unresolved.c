/* unresolved.c: the names that an attribute needs, however indirectly, and does not find. */
#include "classad/functions/builtins.h"
#include "classad/functions/matcher.h"
#include "classad/syntax/intern.h"
#include "classad/syntax/node.h"

enum {
    VISIT_COST_BYTES = 64
};

struct place {
    const struct classad_expr *expr;
    const struct classad_scope *scope;
};

struct search {
    const struct call *call;
    GArray *pending;      /* struct place */
    GHashTable *followed; /* attributes, as their expressions and ads */
    GTree *missing;       /* names, without regard to case */
};

static void add_pending(struct search *search, struct place place)
{
    if (evaluation_spend(search->call->evaluation, VISIT_COST_BYTES))
        g_array_append_val(search->pending, place);
}

static void follow(struct search *search, struct place attribute)
{
    const void *key[] = {attribute.expr, attribute.scope->ad};
    if (g_hash_table_add(search->followed, g_bytes_new(key, sizeof key)))
        add_pending(search, attribute);
}

static void note_missing(struct search *search, const struct classad_string *base,
                         const struct classad_string *name)
{
    char *text = base ? g_strconcat(base->text, ".", name->text, NULL) : g_strdup(name->text);
    evaluation_spend(search->call->evaluation, strlen(text));
    g_tree_insert(search->missing, text, NULL);
}

static struct place resolve(const struct call *call, struct place reference)
{
    struct place found = {0};
    found.expr =
        evaluation_resolve(call->evaluation, reference.expr, reference.scope, &found.scope);
    return found;
}

/* A bare name that only TARGET has counts as missing: this ad alone does not settle it. */
static void visit_name(struct search *search, struct place at)
{
    struct place found = resolve(search->call, at);
    if (found.expr && found.scope != at.scope->target)
        follow(search, found);
    else if (classad_string_word(at.expr->name) == WORD_NONE)
        note_missing(search, NULL, at.expr->name);
}

static void visit_selection(struct search *search, struct place at)
{
    struct place found = resolve(search->call, at);
    struct place base = {at.expr->children[0], at.scope};
    if (found.expr)
        follow(search, found);
    else if (base.expr->kind != NODE_NAME || resolve(search->call, base).expr)
        add_pending(search, base);
    else if (classad_string_word(base.expr->name) == WORD_NONE)
        note_missing(search, base.expr->name, at.expr->name);
    else
        note_missing(search, NULL, at.expr->name);
}

static void visit_record(struct search *search, struct place at)
{
    struct classad_value inside = evaluation_run(search->call->evaluation, at.expr, at.scope);
    for (size_t i = 1; i < at.expr->count && inside.type == CLASSAD_RECORD; i += 2)
        follow(search, (struct place){at.expr->children[i], inside.record});
}

static void visit(struct search *search, struct place at)
{
    if (at.expr->kind == NODE_NAME)
        visit_name(search, at);
    else if (at.expr->kind == NODE_SELECT)
        visit_selection(search, at);
    else if (at.expr->kind == NODE_RECORD)
        visit_record(search, at);
    else if (at.expr->kind != NODE_LITERAL)
        for (size_t i = at.expr->count; i > 0; i--)
            add_pending(search, (struct place){at.expr->children[i - 1], at.scope});
}

static int compare_names(const void *a, const void *b, G_GNUC_UNUSED void *arg)
{
    return g_ascii_strcasecmp(a, b);
}

static GTree *missing_names(const struct call *call, struct place attribute)
{
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(struct place));
    g_autoptr(GHashTable) followed =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    GTree *missing = g_tree_new_full(compare_names, NULL, g_free, NULL);
    struct search search = {call, pending, followed, missing};
    follow(&search, attribute);
    while (pending->len && !call->evaluation->abandoned) {
        struct place next = g_array_index(pending, struct place, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
        visit(&search, next);
    }
    return missing;
}

static struct classad_value comma_list(const struct call *call, GTree *names)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (GTreeNode *node = g_tree_node_first(names); node; node = g_tree_node_next(node))
        g_string_append(g_string_append(text, text->len ? "," : ""), g_tree_node_key(node));
    return call_buffer(call, text);
}

static struct classad_value any_name_matches(const struct call *call, GTree *names)
{
    const char *text = call_text_or(call, 0, NULL);
    struct pattern *pattern = text ? pattern_get(call->evaluation, text, "i") : NULL;
    if (!pattern)
        return CLASSAD_ERROR_VALUE;
    for (GTreeNode *node = g_tree_node_first(names); node; node = g_tree_node_next(node)) {
        struct classad_value name = call_text(call, g_tree_node_key(node));
        if (name.type != CLASSAD_STRING)
            return name;
        struct classad_value found =
            pattern_search(pattern, call->evaluation, name.string, 0, false);
        if (found.type == CLASSAD_ERROR || found.integer)
            return found;
    }
    return classad_boolean(false);
}

/* unresolved(attribute) lists them; unresolved(attribute, pattern) says whether one matches. */
struct classad_value builtin_unresolved(const struct call *call)
{
    if (call->quoted->kind != NODE_NAME && call->quoted->kind != NODE_SELECT)
        return CLASSAD_ERROR_VALUE;
    struct place attribute = resolve(call, (struct place){call->quoted, call->scope});
    if (!attribute.expr)
        return CLASSAD_UNDEFINED_VALUE;
    g_autoptr(GTree) names = missing_names(call, attribute);
    return call->count ? any_name_matches(call, names) : comma_list(call, names);
}
