/* text.h: the small notations that configuration and submit files have in common. */
#pragma once

#include <stdint.h>

#include "common/error.h"

#define BLANKS " \t\n\r\f\v"

static inline const char *text_skip_blanks(const char *text)
{
    return text + strspn(text, BLANKS);
}

static inline bool text_same(const char *a, const char *b)
{
    return g_ascii_strcasecmp(a, b) == 0;
}

/* Whether any of `words`, up to a NULL, is the same as `text`. */
bool text_is_among(const char *text, const char *const *words);

/* What follows `prefix` at the start of `text`, ignoring case; NULL if it is not there. */
const char *text_after(const char *text, const char *prefix);

/* The same for a whole word, and without the blanks after it. */
const char *text_after_word(const char *text, const char *word);

/* A copy of `length` bytes without blanks at either end. */
char *text_trimmed(const char *text, size_t length);

/* How many bytes at the start could be part of a name: letters, digits, `_` and `.`. */
size_t text_name_length(const char *text);
bool text_is_name(const char *text);

/* The `)` that closes the `(` at `open`, or NULL. */
const char *text_closing(const char *open);

/* Vectors for g_strfreev(), of trimmed items that are not empty. NULL text has none. */
char **text_split(const char *text, const char *separators);
char **text_split_list(const char *text); /* at commas and blanks */

/* Splits at commas outside parentheses, into at most `most` trimmed items, perhaps empty. */
char **text_split_arguments(const char *text, unsigned most);

/* Reads all of true, false, yes, no, t or f. */
bool text_boolean(const char *text, bool *truth);

/* Reads all of a size such as "300", "1.5G" or "20 MB", rounded up to whole `unit_bytes`, which
 * is also the unit of a bare number. */
bool text_size(const char *text, int64_t unit_bytes, int64_t *units);

/* Byte order, for sorting an array of strings. */
int text_compare_elements(const void *a, const void *b);

/* For the string keys of a GTree: byte order, and the same ignoring letter case. */
int text_compare_keys(const void *a, const void *b, void *arg);
int text_compare_folded_keys(const void *a, const void *b, void *arg);

/* A table whose string keys ignore letter case. */
GHashTable *text_table_create(GDestroyNotify free_key, GDestroyNotify free_value);

/* Prints "file:line: warning: ..." on stderr. */
#define text_warn(at, ...) remark(NULL, at, __VA_ARGS__)
