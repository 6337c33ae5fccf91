#include "classad/table/vocabulary.h"

#include "classad/syntax/intern.h"

/* Past this, as when every machine lists GPUs under names of its own, an attribute is taken to
 * read anything, which is slower but keeps following references cheap. */
enum {
    REFERENCE_LIMIT = 256
};

void vocabulary_init(struct vocabulary *vocabulary, struct classad_context *context)
{
    *vocabulary = (struct vocabulary){
        .context = context,
        .attributes = g_hash_table_new(classad_name_hash, classad_name_equal),
        .everywhere = g_ptr_array_new(),
    };
}

static void attribute_destroy(struct classad_context *context, struct attribute *attribute)
{
    for (size_t i = 0; i < attribute->references->len; i++)
        classad_string_release(context, attribute->references->pdata[i]);
    g_ptr_array_unref(attribute->references);
    g_ptr_array_unref(attribute->forms);
    classad_string_release(context, attribute->name);
    g_free(attribute);
}

void vocabulary_finish(struct vocabulary *vocabulary)
{
    GHashTableIter each;
    void *attribute = NULL;
    g_hash_table_iter_init(&each, vocabulary->attributes);
    while (g_hash_table_iter_next(&each, NULL, &attribute))
        attribute_destroy(vocabulary->context, attribute);
    g_hash_table_unref(vocabulary->attributes);
    g_ptr_array_unref(vocabulary->everywhere);
}

static struct attribute *add_attribute(struct vocabulary *vocabulary,
                                       const struct classad_string *name)
{
    struct attribute *attribute = g_new(struct attribute, 1);
    *attribute = (struct attribute){
        .name = classad_string_retain(name),
        .bit = UINT64_C(1) << g_hash_table_size(vocabulary->attributes) % 64,
        .sometimes_absent = vocabulary->has_seen_rows,
        .forms = g_ptr_array_new_with_free_func((GDestroyNotify)classad_expr_release),
        .references = g_ptr_array_new(),
    };
    g_hash_table_insert(vocabulary->attributes, (void *)name, attribute);
    if (!attribute->sometimes_absent)
        g_ptr_array_add(vocabulary->everywhere, attribute);
    vocabulary->doubted = true;
    return attribute;
}

static void raise_flag(struct vocabulary *vocabulary, const struct attribute *attribute, bool *flag)
{
    vocabulary->doubted |= attribute->consulted && !*flag;
    *flag = true;
}

static void learn_references(struct vocabulary *vocabulary, struct attribute *attribute,
                             const struct classad_dependencies *found)
{
    GPtrArray *references = attribute->references;
    size_t known_count = references->len;
    unsigned traits = attribute->traits | found->traits;
    for (size_t i = 0; i < found->count && !(traits & CLASSAD_READS_ANY_NAME); i++) {
        if (!g_ptr_array_find(references, found->names[i], NULL))
            g_ptr_array_add(references, (void *)classad_string_retain(found->names[i]));
        if (references->len > REFERENCE_LIMIT)
            traits |= CLASSAD_READS_ANY_NAME;
    }
    if (attribute->consulted && (references->len > known_count || traits != attribute->traits)) {
        vocabulary->doubted = true;
        vocabulary->version++;
    }
    attribute->traits = traits;
}

static void learn_expr(struct vocabulary *vocabulary, struct attribute *attribute,
                       const struct classad_expr *expr)
{
    if (!expr || classad_expr_literal(expr)) {
        raise_flag(vocabulary, attribute,
                   expr ? &attribute->sometimes_literal : &attribute->sometimes_absent);
        return;
    }
    if (g_ptr_array_find(attribute->forms, expr, NULL))
        return;
    learn_references(vocabulary, attribute, classad_expr_dependencies(expr));
    if (attribute->forms->len == FORM_LIMIT) {
        raise_flag(vocabulary, attribute, &attribute->too_many_forms);
        return;
    }
    g_ptr_array_add(attribute->forms, classad_expr_retain(expr));
    vocabulary->doubted |= attribute->consulted;
}

static struct attribute *learn(struct vocabulary *vocabulary, struct classad_attribute seen)
{
    struct attribute *attribute = g_hash_table_lookup(vocabulary->attributes, seen.name);
    bool is_new = !attribute;
    if (is_new && !seen.expr)
        return NULL;
    if (is_new)
        attribute = add_attribute(vocabulary, seen.name);
    learn_expr(vocabulary, attribute, seen.expr);
    /* Its absence may have been relied on. */
    vocabulary->version += is_new && attribute->forms->len > 0;
    return attribute;
}

void vocabulary_learn_row(struct vocabulary *vocabulary, const struct classad *ad)
{
    for (struct classad_cursor at = {.ad = ad}; classad_next(&at);)
        learn(vocabulary, at.attribute);
    for (size_t i = vocabulary->everywhere->len; i-- > 0;) {
        struct attribute *attribute = vocabulary->everywhere->pdata[i];
        if (classad_find(ad, attribute->name))
            continue;
        learn_expr(vocabulary, attribute, NULL);
        g_ptr_array_remove_index_fast(vocabulary->everywhere, i);
    }
    vocabulary->has_seen_rows = true;
}

uint64_t vocabulary_learn_change(struct vocabulary *vocabulary, const struct classad *ad,
                                 const char *name)
{
    const struct classad_string *interned = classad_name(vocabulary->context, name);
    const struct attribute *attribute =
        learn(vocabulary, (struct classad_attribute){interned, classad_find(ad, interned)});
    return attribute ? attribute->bit : 0;
}

struct attribute *vocabulary_consult(struct vocabulary *vocabulary,
                                     const struct classad_string *name)
{
    struct attribute *attribute = g_hash_table_lookup(vocabulary->attributes, name);
    if (attribute)
        attribute->consulted = true;
    return attribute;
}

struct search {
    struct reach reach;
    GHashTable *seen;
    GPtrArray *names; /* the same, in order: those past a cursor are still to be followed */
};

static void add_names(struct search *search, const struct classad_string *const *names,
                      size_t count, unsigned traits)
{
    search->reach.traits |= traits;
    for (size_t i = 0; i < count; i++)
        if (g_hash_table_add(search->seen, (void *)names[i]))
            g_ptr_array_add(search->names, (void *)names[i]);
}

static void add_dependencies(struct search *search, const struct classad_expr *expr)
{
    const struct classad_dependencies *found = classad_expr_dependencies(expr);
    add_names(search, found->names, found->count, found->traits);
}

struct reach vocabulary_reach(struct vocabulary *vocabulary, const struct classad_expr *expr,
                              const struct classad *other)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(classad_name_hash, classad_name_equal);
    g_autoptr(GPtrArray) names = g_ptr_array_sized_new(32);
    struct search search = {{.projection = classad_create(vocabulary->context)}, seen, names};
    add_dependencies(&search, expr);
    for (size_t i = 0; i < names->len; i++) {
        struct classad_attribute own = {names->pdata[i], classad_find(other, names->pdata[i])};
        if (own.expr) {
            classad_put(search.reach.projection, own);
            add_dependencies(&search, own.expr);
        }
        const struct attribute *in_rows = vocabulary_consult(vocabulary, own.name);
        if (in_rows) {
            search.reach.row_bits |= in_rows->bit;
            add_names(&search, (void *)in_rows->references->pdata, in_rows->references->len,
                      in_rows->traits);
        }
    }
    return search.reach;
}
