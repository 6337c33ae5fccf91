/* An ad's own attributes are an open-addressed table. Nothing is ever taken out of it: a removal
 * is an entry without an expression, which also hides the base's attribute of that name.
 * A trimmed table has no empty entry, and is searched from end to end. */
#include "classad/ad.h"

#include "classad/syntax/intern.h"
#include "classad/syntax/node.h"

enum {
    FIRST_CAPACITY_LOG = 2,
    TRIMMED_LIMIT = 32,
    WIDELY_SHARED = 16,
    USED_BITS = 27,
};

/* A queue has millions, and these 40 bytes fill one of the allocator's sizes. */
struct classad {
    struct classad_context *context;
    struct classad *base;
    struct classad_attribute *entries;
    uint64_t name_bits; /* bits_of() of each entry, so that most misses need not look at them */
    unsigned references : 29;
    bool hides_words : 1;
    bool is_frozen : 1;
    bool has_text : 1; /* in the context's `texts` */
    unsigned used : USED_BITS;
    unsigned capacity_log : 5;           /* 0 if it is trimmed, as an empty one is */
    struct classad_attribute attached[]; /* the entries of a trimmed ad's copy, until it grows */
};

static bool is_trimmed(const struct classad *ad)
{
    return ad->capacity_log == 0;
}

static uint32_t capacity_of(const struct classad *ad)
{
    return is_trimmed(ad) ? ad->used : UINT32_C(1) << ad->capacity_log;
}

static void free_entries(const struct classad *ad, struct classad_attribute *entries)
{
    if (entries != ad->attached)
        g_free(entries);
}

static void forget_text(struct classad *ad)
{
    if (ad->has_text)
        g_hash_table_remove(ad->context->texts, ad);
    ad->has_text = false;
}

struct classad *classad_create(struct classad_context *context)
{
    struct classad *ad = g_new(struct classad, 1);
    *ad = (struct classad){.context = context, .references = 1};
    return ad;
}

struct classad *classad_create_on(struct classad *base)
{
    struct classad *ad = classad_create(base->context);
    classad_set_base(ad, base);
    return ad;
}

struct classad *classad_retain(const struct classad *ad)
{
    struct classad *counted = (struct classad *)ad;
    if (counted)
        counted->references++;
    return counted;
}

void classad_release(struct classad *ad)
{
    if (!ad)
        return;
    ad->references = ad->references - 1U;
    if (ad->references > 0)
        return;
    for (uint32_t i = 0, capacity = capacity_of(ad); i < capacity; i++) {
        if (!ad->entries[i].name)
            continue;
        classad_string_release(ad->context, ad->entries[i].name);
        classad_expr_release((struct classad_expr *)ad->entries[i].expr);
    }
    classad_release(ad->base);
    forget_text(ad);
    free_entries(ad, ad->entries);
    g_free(ad);
}

GPtrArray *classad_array_create(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)classad_release);
}

struct classad_context *classad_context_of(const struct classad *ad)
{
    return ad->context;
}

struct classad *classad_base(const struct classad *ad)
{
    return ad->base;
}

void classad_set_base(struct classad *ad, struct classad *base)
{
    g_assert(!ad->base);
    forget_text(ad);
    ad->base = classad_retain(base);
}

bool classad_hides_words(const struct classad *ad)
{
    return ad && (ad->hides_words || classad_hides_words(ad->base));
}

void classad_freeze(struct classad *ad)
{
    ad->is_frozen = true;
}

bool classad_is_frozen(const struct classad *ad)
{
    return ad->is_frozen;
}

static uint64_t bits_of(const struct classad_string *name)
{
    return UINT64_C(1) << (name->folded_hash >> 26) | UINT64_C(1) << (name->folded_hash >> 20) % 64;
}

static bool is_named(const struct classad_attribute *entry, const struct classad_string *name)
{
    return entry->name == name || (entry->name->folded_hash == name->folded_hash &&
                                   classad_string_same_folded(entry->name, name));
}

/* The entry of that name, or the empty one where it would go. Not for a trimmed table. */
static inline struct classad_attribute *entry_for(const struct classad *ad,
                                                  const struct classad_string *name)
{
    uint32_t mask = (UINT32_C(1) << ad->capacity_log) - 1;
    for (uint32_t place = name->folded_hash;; place++) {
        struct classad_attribute *entry = &ad->entries[place & mask];
        if (!entry->name || is_named(entry, name))
            return entry;
    }
}

/* NULL if the ad itself has none. */
static inline struct classad_attribute *own_entry(const struct classad *ad,
                                                  const struct classad_string *name)
{
    if ((ad->name_bits & bits_of(name)) != bits_of(name))
        return NULL;
    if (!is_trimmed(ad)) {
        struct classad_attribute *entry = entry_for(ad, name);
        return entry->name ? entry : NULL;
    }
    for (uint32_t i = 0; i < ad->used; i++)
        if (is_named(&ad->entries[i], name))
            return &ad->entries[i];
    return NULL;
}

static const struct classad_attribute *topmost_entry(const struct classad *ad,
                                                     const struct classad_string *name)
{
    for (; ad; ad = ad->base) {
        const struct classad_attribute *entry = own_entry(ad, name);
        if (entry)
            return entry;
    }
    return NULL;
}

const struct classad_expr *classad_find(const struct classad *ad, const struct classad_string *name)
{
    const struct classad_attribute *entry = topmost_entry(ad, name);
    return entry ? entry->expr : NULL;
}

const struct classad_expr *classad_get(const struct classad *ad, const char *name)
{
    return ad ? classad_find(ad, classad_name(ad->context, name)) : NULL;
}

void classad_reserve(struct classad *ad, size_t more)
{
    unsigned log = MAX(ad->capacity_log, FIRST_CAPACITY_LOG);
    while (4 * (ad->used + more) > (size_t)3 << log)
        log++;
    if (log == ad->capacity_log)
        return;
    g_assert(log <= USED_BITS);
    struct classad_attribute *old = ad->entries;
    uint32_t old_capacity = capacity_of(ad);
    ad->capacity_log = log;
    size_t bytes = sizeof *ad->entries << log;
    ad->entries = memset(g_malloc(bytes), 0, bytes); /* glibc's calloc() has no fast path */
    for (uint32_t i = 0; i < old_capacity; i++)
        if (old[i].name)
            *entry_for(ad, old[i].name) = old[i];
    free_entries(ad, old);
}

void classad_trim(struct classad *ad)
{
    if (is_trimmed(ad) || ad->used > TRIMMED_LIMIT)
        return;
    g_autofree struct classad_attribute *old = ad->entries;
    ad->entries = g_new(struct classad_attribute, ad->used);
    for (uint32_t i = 0, kept = 0; kept < ad->used; i++)
        if (old[i].name)
            ad->entries[kept++] = old[i];
    ad->capacity_log = 0;
}

static void store(struct classad *ad, struct classad_attribute attribute)
{
    g_assert(!ad->is_frozen);
    forget_text(ad);
    struct classad_attribute *entry = own_entry(ad, attribute.name);
    if (!entry) {
        if (4 * (ad->used + 1U) > 3 * capacity_of(ad))
            classad_reserve(ad, 1);
        entry = entry_for(ad, attribute.name);
        entry->name = classad_string_retain(attribute.name);
        ad->used++;
        ad->name_bits |= bits_of(attribute.name);
        enum classad_word word = classad_string_word(attribute.name);
        ad->hides_words |= word == WORD_MY || word == WORD_TARGET;
    }
    struct classad_expr *replaced = (struct classad_expr *)entry->expr;
    entry->expr = classad_expr_retain(attribute.expr);
    classad_expr_release(replaced);
}

void classad_put(struct classad *ad, struct classad_attribute attribute)
{
    if (attribute.expr || classad_find(ad, attribute.name))
        store(ad, attribute);
}

void classad_put_removal(struct classad *ad, const struct classad_string *name)
{
    store(ad, (struct classad_attribute){.name = name});
}

static bool is_own(const struct classad *ad, const struct classad_attribute *entry)
{
    return (uintptr_t)entry - (uintptr_t)ad->entries < capacity_of(ad) * sizeof *entry;
}

void classad_set(struct classad *ad, const char *name, const struct classad_expr *expr)
{
    const struct classad_string *sought = classad_name(ad->context, name);
    const struct classad_attribute *known = topmost_entry(ad, sought);
    if (expr != (known ? known->expr : NULL) || (known && expr && !is_own(ad, known)))
        store(ad, (struct classad_attribute){known ? known->name : sought, expr});
}

void classad_remove(struct classad *ad, const char *name)
{
    classad_set(ad, name, NULL);
}

void classad_set_value(struct classad *ad, const char *name, struct classad_value value)
{
    OWNED(classad_expr) *expr = classad_expr_from_value(ad->context, value);
    classad_set(ad, name, expr);
}

void classad_set_boolean(struct classad *ad, const char *name, bool truth)
{
    classad_set_value(ad, name, classad_boolean(truth));
}

void classad_set_integer(struct classad *ad, const char *name, int64_t integer)
{
    classad_set_value(ad, name, classad_integer(integer));
}

void classad_set_real(struct classad *ad, const char *name, double real)
{
    classad_set_value(ad, name, classad_real(real));
}

void classad_set_string(struct classad *ad, const char *name, const char *text)
{
    OWNED(classad_expr) *expr = classad_expr_from_text(ad->context, text);
    classad_set(ad, name, expr);
}

static bool shows(const struct classad_cursor *cursor, const struct classad_attribute *entry)
{
    if (!entry->name || cursor->own)
        return entry->name != NULL;
    return entry->expr &&
           (cursor->layer == cursor->ad || topmost_entry(cursor->ad, entry->name) == entry);
}

bool classad_next(struct classad_cursor *cursor)
{
    if (!cursor->layer)
        cursor->layer = cursor->ad;
    for (;;) {
        for (uint32_t capacity = capacity_of(cursor->layer); cursor->place < capacity;) {
            const struct classad_attribute *entry = &cursor->layer->entries[cursor->place++];
            if (shows(cursor, entry)) {
                cursor->attribute = *entry;
                return true;
            }
        }
        if (cursor->own || !cursor->layer->base)
            return false;
        cursor->layer = cursor->layer->base;
        cursor->place = 0;
    }
}

size_t classad_count(const struct classad *ad)
{
    size_t count = 0;
    for (struct classad_cursor at = {.ad = ad}; classad_next(&at);)
        count++;
    return count;
}

size_t classad_own_count(const struct classad *ad)
{
    return ad->used;
}

const struct classad_text *classad_text(const struct classad *ad,
                                        struct classad_text *(*create)(const struct classad *ad))
{
    if (ad->has_text)
        return g_hash_table_lookup(ad->context->texts, ad);
    if (ad->base || ad->references < WIDELY_SHARED)
        return NULL;
    struct classad *keeper = (struct classad *)ad;
    struct classad_text *text = create(ad);
    g_hash_table_insert(ad->context->texts, keeper, text);
    keeper->has_text = true;
    return text;
}

static size_t text_bytes(const struct classad_expr *node)
{
    size_t bytes = sizeof " =?= ";
    if (node->kind == NODE_LITERAL)
        return bytes +
               (node->literal.type == CLASSAD_STRING ? node->literal.string->length : bytes);
    if (node->kind != NODE_RECORD && node->name)
        bytes += node->name->length;
    for (size_t i = 0; i < node->count; i++)
        bytes += text_bytes(node->children[i]);
    return bytes;
}

size_t classad_own_bytes(const struct classad *ad)
{
    size_t bytes = 0;
    for (struct classad_cursor at = {.ad = ad, .own = true}; classad_next(&at);)
        bytes +=
            at.attribute.name->length + (at.attribute.expr ? text_bytes(at.attribute.expr) : 0);
    return bytes;
}

void classad_update(struct classad *ad, const struct classad *from)
{
    /* Entries arrive in hash order, which would pile them up in a table that is still small. */
    classad_reserve(ad, from->used);
    for (struct classad_cursor at = {.ad = from}; classad_next(&at);)
        store(ad, at.attribute);
}

struct classad *classad_flatten(const struct classad *ad)
{
    struct classad *flat = classad_create(ad->context);
    classad_update(flat, ad);
    return flat;
}

struct classad *classad_copy(const struct classad *ad)
{
    size_t bytes = capacity_of(ad) * sizeof *ad->entries;
    struct classad *copy = g_malloc(sizeof *ad + (is_trimmed(ad) ? bytes : 0));
    *copy = *ad;
    copy->references = 1;
    copy->is_frozen = copy->has_text = false;
    copy->base = classad_retain(ad->base);
    copy->entries = is_trimmed(ad) ? copy->attached : g_malloc(bytes);
    if (bytes > 0)
        memcpy(copy->entries, ad->entries, bytes);
    for (struct classad_cursor at = {.ad = copy, .own = true}; classad_next(&at);) {
        classad_string_retain(at.attribute.name);
        classad_expr_retain(at.attribute.expr);
    }
    return copy;
}

struct classad *classad_rebase(const struct classad *ad, struct classad *base)
{
    struct classad *thin = classad_create_on(base);
    size_t shared = 0;
    for (struct classad_cursor at = {.ad = ad}; classad_next(&at);) {
        const struct classad_attribute *inherited = topmost_entry(base, at.attribute.name);
        shared += inherited && inherited->expr;
        if (!inherited || inherited->expr != at.attribute.expr ||
            inherited->name != at.attribute.name)
            store(thin, at.attribute);
    }
    if (!base->base && shared == base->used)
        return thin;
    for (struct classad_cursor at = {.ad = base}; classad_next(&at);)
        if (!classad_find(ad, at.attribute.name))
            classad_put_removal(thin, at.attribute.name);
    return thin;
}

bool classad_equal(const struct classad *a, const struct classad *b)
{
    size_t count = 0;
    for (struct classad_cursor at = {.ad = a}; classad_next(&at); count++)
        if (classad_find(b, at.attribute.name) != at.attribute.expr)
            return false;
    return count == classad_count(b);
}

uint32_t classad_hash(const struct classad *ad)
{
    uint32_t hash = 0;
    for (struct classad_cursor at = {.ad = ad}; classad_next(&at);)
        hash += (at.attribute.name->folded_hash | 1) * at.attribute.expr->hash;
    return hash;
}
