#include "classad/table/vocabulary.h"

#include "classad/syntax/intern.h"
#include "classad/syntax/name_set.h"

/* Past this, as when every machine lists GPUs under names of its own, an attribute is taken to
 * read anything, which is slower but keeps following references cheap. */
enum {
    REFERENCE_LIMIT = 256
};

void vocabulary_init(struct vocabulary *vocabulary, struct classad_context *context)
{
    *vocabulary = (struct vocabulary){
        .context = context,
        .all = g_ptr_array_new(),
        .everywhere = g_ptr_array_new(),
        .beyond_base = g_ptr_array_new(),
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
    for (size_t i = 0; i < vocabulary->all->len; i++)
        attribute_destroy(vocabulary->context, vocabulary->all->pdata[i]);
    g_ptr_array_unref(vocabulary->all);
    classad_registry_finish(&vocabulary->attributes);
    g_ptr_array_unref(vocabulary->everywhere);
    g_ptr_array_unref(vocabulary->beyond_base);
    classad_release(vocabulary->known_base);
}

static bool is_named(const void *attribute, const void *name)
{
    return classad_string_same_folded(((const struct attribute *)attribute)->name, name);
}

struct attribute *vocabulary_find(const struct vocabulary *vocabulary,
                                  const struct classad_string *name)
{
    return classad_registry_find(&vocabulary->attributes, name->folded_hash, is_named, name);
}

static struct attribute *add_attribute(struct vocabulary *vocabulary,
                                       const struct classad_string *name)
{
    struct attribute *attribute = g_new(struct attribute, 1);
    *attribute = (struct attribute){
        .name = classad_string_retain(name),
        .sometimes_absent = vocabulary->has_seen_rows,
        .forms = g_ptr_array_new_with_free_func((GDestroyNotify)classad_expr_release),
        .references = g_ptr_array_new(),
    };
    classad_registry_add(&vocabulary->attributes, name->folded_hash, attribute);
    g_ptr_array_add(vocabulary->all, attribute);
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
    struct attribute *attribute = vocabulary_find(vocabulary, seen.name);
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

static void learn_absences(struct vocabulary *vocabulary, GPtrArray *expected,
                           const struct classad *ad)
{
    for (size_t i = expected->len; i-- > 0;) {
        struct attribute *attribute = expected->pdata[i];
        if (classad_find(ad, attribute->name))
            continue;
        learn_expr(vocabulary, attribute, NULL);
        g_ptr_array_remove_index_fast(expected, i);
    }
}

/* A base is known once a row has shown all of it, or other literals in place of its literals. */
static void consider_base(struct vocabulary *vocabulary, const struct classad *base,
                          const struct classad *row)
{
    for (struct classad_cursor at = {.ad = base}; classad_next(&at);) {
        const struct classad_expr *shown = classad_find(row, at.attribute.name);
        if (shown != at.attribute.expr &&
            !(classad_expr_literal(shown) && classad_expr_literal(at.attribute.expr)))
            return;
    }
    classad_release(vocabulary->known_base);
    vocabulary->known_base = classad_retain(base);
    g_ptr_array_set_size(vocabulary->beyond_base, 0);
    for (size_t i = 0; i < vocabulary->everywhere->len; i++) {
        struct attribute *attribute = vocabulary->everywhere->pdata[i];
        if (!classad_find(base, attribute->name))
            g_ptr_array_add(vocabulary->beyond_base, attribute);
    }
}

static void learn_above_base(struct vocabulary *vocabulary, const struct classad *ad)
{
    for (const struct classad *layer = ad; classad_base(layer); layer = classad_base(layer))
        for (struct classad_cursor at = {.ad = layer, .own = true}; classad_next(&at);)
            learn(vocabulary, (struct classad_attribute){at.attribute.name,
                                                         classad_find(ad, at.attribute.name)});
    learn_absences(vocabulary, vocabulary->beyond_base, ad);
}

void vocabulary_learn_row(struct vocabulary *vocabulary, const struct classad *ad)
{
    const struct classad *base = ad;
    while (classad_base(base))
        base = classad_base(base);
    if (base == vocabulary->known_base) {
        learn_above_base(vocabulary, ad);
        return;
    }
    for (struct classad_cursor at = {.ad = ad, .own = true}; classad_next(&at);)
        __builtin_prefetch(at.attribute.expr);
    for (struct classad_cursor at = {.ad = ad}; classad_next(&at);)
        learn(vocabulary, at.attribute);
    learn_absences(vocabulary, vocabulary->everywhere, ad);
    vocabulary->has_seen_rows = true;
    if (classad_is_frozen(base))
        consider_base(vocabulary, base, ad);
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
    struct attribute *attribute = vocabulary_find(vocabulary, name);
    if (attribute && !attribute->consulted) {
        attribute->consulted = true;
        attribute->bit = UINT64_C(1) << vocabulary->consulted_count++ % 64;
    }
    return attribute;
}

struct search {
    struct reach reach;
    struct name_set names; /* those past a cursor are still to be followed */
};

static void add_names(struct search *search, const struct classad_string *const *names,
                      size_t count, unsigned traits)
{
    search->reach.traits |= traits;
    for (size_t i = 0; i < count; i++)
        name_set_add(&search->names, names[i]);
}

static void add_dependencies(struct search *search, const struct classad_expr *expr)
{
    const struct classad_dependencies *found = classad_expr_dependencies(expr);
    add_names(search, found->names, found->count, found->traits);
}

static void add_attribute_of_rows(struct search *search, const struct attribute *attribute)
{
    struct reach *reach = &search->reach;
    reach->row_bits |= attribute->bit;
    if (reach->attribute_count < REACH_ATTRIBUTES)
        reach->attributes[reach->attribute_count] = attribute;
    reach->attribute_count++;
    add_names(search, (void *)attribute->references->pdata, attribute->references->len,
              attribute->traits);
}

struct reach vocabulary_reach(struct vocabulary *vocabulary, const struct classad_expr *expr,
                              const struct classad *other)
{
    struct search search = {.reach.projection = classad_create(vocabulary->context)};
    add_dependencies(&search, expr);
    for (size_t i = 0; i < search.names.count; i++) {
        const struct classad_string *name = search.names.names[i];
        struct classad_attribute own = {name, classad_find(other, name)};
        if (own.expr) {
            classad_put(search.reach.projection, own);
            add_dependencies(&search, own.expr);
        }
        const struct attribute *in_rows = vocabulary_consult(vocabulary, own.name);
        if (in_rows)
            add_attribute_of_rows(&search, in_rows);
    }
    name_set_finish(&search.names);
    return search.reach;
}
