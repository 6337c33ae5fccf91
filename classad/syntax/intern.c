#include "classad/syntax/intern.h"

static const struct {
    const char *name;
    enum classad_word word;
} words[] = {
    {"my", WORD_MY},        {"self", WORD_MY},       {"target", WORD_TARGET},
    {"other", WORD_TARGET}, {"parent", WORD_PARENT}, {"currenttime", WORD_CURRENT_TIME},
};

/* FNV-1a, with every byte first made lower case, or whatever else that bit makes it. */
uint32_t classad_folded_hash(const char *text, size_t length)
{
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((unsigned char)text[i] | ('a' - 'A'))) * 16777619U;
    return hash ^ (hash >> 15);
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

static bool same_bytes(const void *left, const void *right)
{
    const struct classad_string *a = left, *b = right;
    return a->length == b->length && memcmp(a->text, b->text, a->length) == 0;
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
    struct classad_string sought = {.text = text, .length = (uint32_t)length};
    uint32_t hash = (uint32_t)registry_hash_text(0, text, length);
    struct interned *interned = classad_registry_find(&context->strings, hash, same_bytes, &sought);
    if (!interned) {
        interned = g_malloc(MAX(sizeof *interned, offsetof(struct interned, text) + length + 1));
        *interned = (struct interned){
            .string = {interned->text, sought.length, classad_folded_hash(text, length)},
            .hash = hash,
        };
        *(char *)mempcpy(interned->text, text, length) = '\0';
        interned->word = word_spelled(interned->text);
        classad_registry_add(&context->strings, hash, interned);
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

void classad_string_release(struct classad_context *context, const struct classad_string *string)
{
    struct interned *interned = (struct interned *)string;
    if (--interned->references > 0)
        return;
    classad_registry_remove(&context->strings, interned->hash, interned);
    g_free(interned);
}
