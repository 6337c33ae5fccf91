#include "common/config/text.h"

#include <math.h>

bool text_is_among(const char *text, const char *const *words)
{
    while (*words && !text_same(text, *words))
        words++;
    return *words;
}

const char *text_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return g_ascii_strncasecmp(text, prefix, length) == 0 ? text + length : NULL;
}

const char *text_after_word(const char *text, const char *word)
{
    const char *rest = text_after(text, word);
    return rest && text_name_length(rest) == 0 ? text_skip_blanks(rest) : NULL;
}

char *text_trimmed(const char *text, size_t length)
{
    return g_strstrip(g_strndup(text, length));
}

size_t text_name_length(const char *text)
{
    size_t length = 0;
    while (g_ascii_isalnum(text[length]) || text[length] == '_' || text[length] == '.')
        length++;
    return length;
}

bool text_is_name(const char *text)
{
    return *text && !text[text_name_length(text)];
}

const char *text_closing(const char *open)
{
    int depth = 0;
    for (const char *at = open; *at; at++) {
        depth += (*at == '(') - (*at == ')');
        if (depth == 0)
            return at;
    }
    return NULL;
}

char **text_split(const char *text, const char *separators)
{
    g_autoptr(GStrvBuilder) items = g_strv_builder_new();
    while (text && *text) {
        size_t length = strcspn(text, separators);
        g_autofree char *item = text_trimmed(text, length);
        if (*item)
            g_strv_builder_add(items, item);
        text += length + (text[length] != '\0');
    }
    return g_strv_builder_end(items);
}

char **text_split_list(const char *text)
{
    return text_split(text, "," BLANKS);
}

char **text_split_arguments(const char *text, unsigned most)
{
    GPtrArray *items = g_ptr_array_new();
    int depth = 0;
    for (const char *at = text; *at && items->len + 1 < most; at++) {
        depth += (*at == '(') - (*at == ')');
        if (*at == ',' && depth <= 0) {
            g_ptr_array_add(items, text_trimmed(text, at - text));
            text = at + 1;
        }
    }
    g_ptr_array_add(items, text_trimmed(text, strlen(text)));
    g_ptr_array_add(items, NULL);
    return (char **)g_ptr_array_free(items, false);
}

bool text_boolean(const char *text, bool *truth)
{
    *truth = text_same(text, "true") || text_same(text, "yes") || text_same(text, "t");
    return *truth || text_same(text, "false") || text_same(text, "no") || text_same(text, "f");
}

bool text_size(const char *text, int64_t unit_bytes, int64_t *units)
{
    static const char prefixes[] = "KMGT";
    char *end = NULL;
    double amount = g_ascii_strtod(text, &end);
    if (end == text || end != text + strspn(text, "0123456789."))
        return false;

    const char *unit = text_skip_blanks(end);
    const char *prefix = *unit ? strchr(prefixes, g_ascii_toupper(*unit)) : NULL;
    if (prefix) {
        amount = ldexp(amount, 10 * (int)(prefix - prefixes + 1)) / (double)unit_bytes;
        unit += g_ascii_toupper(unit[1]) == 'B' ? 2 : 1;
    }
    if (*unit || amount >= 0x1p62)
        return false;
    *units = (int64_t)ceil(amount);
    return true;
}

int text_compare_elements(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

int text_compare_keys(const void *a, const void *b, G_GNUC_UNUSED void *arg)
{
    return strcmp(a, b);
}

int text_compare_folded_keys(const void *a, const void *b, G_GNUC_UNUSED void *arg)
{
    return g_ascii_strcasecmp(a, b);
}

static unsigned hash_folded(const void *key)
{
    unsigned hash = 5381;
    for (const unsigned char *at = key; *at; at++)
        hash = hash * 33 + (*at | ('a' - 'A'));
    return hash;
}

static gboolean equal_folded(const void *a, const void *b)
{
    return text_same(a, b);
}

GHashTable *text_table_create(GDestroyNotify free_key, GDestroyNotify free_value)
{
    return g_hash_table_new_full(hash_folded, equal_folded, free_key, free_value);
}
