#include "classad/words.h"

#include <string.h>

static const char blanks[] = " \t\r\n";

static char **finish_vector(GPtrArray **words)
{
    g_ptr_array_add(*words, NULL);
    return (char **)g_ptr_array_free(g_steal_pointer(words), false);
}

/* Moves `*at` past one word. False if a quote is left open. */
static bool read_word(const char **at, GString *word)
{
    bool quoted = false;
    const char *next = *at;
    for (; *next && (quoted || !strchr(blanks, *next)); next++) {
        if (*next != '\'')
            g_string_append_c(word, *next);
        else if (quoted && next[1] == '\'')
            g_string_append_c(word, *next++);
        else
            quoted = !quoted;
    }
    *at = next;
    return !quoted;
}

static const char *past_blanks(const char *text)
{
    while (*text && strchr(blanks, *text))
        text++;
    return text;
}

char **classad_words_split(const char *text, struct classad_error *err)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) word = g_string_new(NULL);
    for (text = past_blanks(text); *text; text = past_blanks(text)) {
        const char *start = text;
        if (!read_word(&text, g_string_truncate(word, 0))) {
            classad_fail(err, 1, "a single quote is left open in: %.60s", start);
            return NULL;
        }
        g_ptr_array_add(words, g_strdup(word->str));
    }
    return finish_vector(&words);
}

/* The pieces between `separators`, less their leading blanks; empty ones are dropped. */
static char **split_plainly(const char *text, const char *separators)
{
    GPtrArray *pieces = g_ptr_array_new();
    for (text = past_blanks(text); *text; text = past_blanks(text)) {
        size_t length = 0;
        while (!strchr(separators, text[length]))
            length++;
        if (length)
            g_ptr_array_add(pieces, g_strndup(text, length));
        text += length ? length : 1;
    }
    return finish_vector(&pieces);
}

char **classad_words_split_old(const char *text)
{
    return split_plainly(text, blanks);
}

static char **merge_entries(char *const *entries, struct classad_error *err)
{
    g_autoptr(GPtrArray) merged = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (; *entries; entries++) {
        const char *equals = strchr(*entries, '=');
        if (!equals || equals == *entries) {
            classad_fail(err, 1, "\"%.60s\" is not of the form NAME=value", *entries);
            return NULL;
        }
        g_autofree char *name = g_strndup(*entries, equals - *entries);
        void *place = NULL;
        if (g_hash_table_lookup_extended(places, name, NULL, &place)) {
            g_free(merged->pdata[GPOINTER_TO_UINT(place)]);
            merged->pdata[GPOINTER_TO_UINT(place)] = g_strdup(*entries);
        } else {
            g_hash_table_insert(places, g_steal_pointer(&name), GUINT_TO_POINTER(merged->len));
            g_ptr_array_add(merged, g_strdup(*entries));
        }
    }
    return finish_vector(&merged);
}

char **classad_environment_split(const char *text, struct classad_error *err)
{
    g_auto(GStrv) entries = classad_words_split(text, err);
    return entries ? merge_entries(entries, err) : NULL;
}

char **classad_environment_split_old(const char *text, struct classad_error *err)
{
    g_auto(GStrv) entries = split_plainly(text, ";\n");
    return merge_entries(entries, err);
}

/* Only the runs of blanks and quotes are quoted. */
static void append_word(GString *out, const char *word)
{
    if (!*word)
        g_string_append(out, "''");
    bool quoted = false;
    for (; *word; word++) {
        bool special = *word == '\'' || strchr(blanks, *word);
        if (special != quoted)
            g_string_append_c(out, '\'');
        quoted = special;
        if (*word == '\'')
            g_string_append_c(out, '\'');
        g_string_append_c(out, *word);
    }
    if (quoted)
        g_string_append_c(out, '\'');
}

char *classad_words_join(char *const *words)
{
    GString *out = g_string_new(NULL);
    for (; *words; words++) {
        if (out->len)
            g_string_append_c(out, ' ');
        append_word(out, *words);
    }
    return g_string_free(out, false);
}
