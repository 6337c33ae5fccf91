#include "classad/syntax/intern.h"

struct interned {
    struct classad_string string;
    uint32_t hash; /* of the exact bytes, so that spellings of one word do not collide */
    uint32_t references;
    uint8_t word;
    char text[];
};

static const struct {
    const char *name;
    enum classad_word word;
} words[] = {
    {"my", WORD_MY},        {"self", WORD_MY},       {"target", WORD_TARGET},
    {"other", WORD_TARGET}, {"parent", WORD_PARENT}, {"currenttime", WORD_CURRENT_TIME},
};

/* FNV-1a, with every byte first or-ed with `mask`. */
static uint32_t hash_bytes(const char *text, size_t length, unsigned char mask)
{
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((unsigned char)text[i] | mask)) * 16777619U;
    return hash ^ (hash >> 15);
}

uint32_t classad_folded_hash(const char *text, size_t length)
{
    return hash_bytes(text, length, 'a' - 'A');
}

bool classad_string_same_folded(const struct classad_string *a, const struct classad_string *b)
{
    return a == b || (a->folded_hash == b->folded_hash && a->length == b->length &&
                      (memcmp(a->text, b->text, a->length) == 0 ||
                       g_ascii_strcasecmp(a->text, b->text) == 0));
}

guint classad_name_hash(gconstpointer name)
{
    return ((const struct classad_string *)name)->folded_hash;
}

gboolean classad_name_equal(gconstpointer a, gconstpointer b)
{
    return classad_string_same_folded(a, b);
}

static guint interned_hash(gconstpointer interned)
{
    return ((const struct interned *)interned)->hash;
}

static gboolean interned_equal(gconstpointer left, gconstpointer right)
{
    const struct classad_string *a = left, *b = right;
    return a->length == b->length && memcmp(a->text, b->text, a->length) == 0;
}

GHashTable *classad_string_table_create(void)
{
    return g_hash_table_new(interned_hash, interned_equal);
}

static enum classad_word word_spelled(const char *text)
{
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if ((*text | ('a' - 'A')) == *words[i].name && !g_ascii_strcasecmp(text, words[i].name))
            return words[i].word;
    return WORD_NONE;
}

const struct classad_string *classad_intern(struct classad_context *context, const char *text,
                                            size_t length)
{
    struct interned sought = {
        .string = {.text = text, .length = (uint32_t)length},
        .hash = hash_bytes(text, length, 0),
    };
    struct interned *interned = g_hash_table_lookup(context->strings, &sought);
    if (!interned) {
        interned = g_malloc(sizeof *interned + length + 1);
        *interned = sought;
        memcpy(interned->text, text, length);
        interned->text[length] = '\0';
        interned->string.text = interned->text;
        interned->string.folded_hash = classad_folded_hash(text, length);
        interned->word = word_spelled(interned->text);
        g_hash_table_add(context->strings, interned);
    }
    return classad_string_retain(&interned->string);
}

const struct classad_string *classad_name(struct classad_context *context, const char *text)
{
    size_t place = (uintptr_t)text * UINT64_C(0x9E3779B97F4A7C15) >> (64 - RECENT_NAME_BITS);
    const struct classad_string *known = context->recent_names[place];
    if (known && strcmp(known->text, text) == 0)
        return known;
    context->recent_names[place] = classad_intern(context, text, strlen(text));
    if (known)
        classad_string_release(context, known);
    return context->recent_names[place];
}

const struct classad_string *classad_string_retain(const struct classad_string *string)
{
    ((struct interned *)string)->references++;
    return string;
}

void classad_string_release(struct classad_context *context, const struct classad_string *string)
{
    struct interned *interned = (struct interned *)string;
    if (--interned->references > 0)
        return;
    g_hash_table_remove(context->strings, interned);
    g_free(interned);
}

enum classad_word classad_string_word(const struct classad_string *string)
{
    return ((const struct interned *)string)->word;
}
