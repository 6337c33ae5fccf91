/* The loops take their bounds and arrays into locals, without which the compiler must assume that
 * a store to a word changes them, and does not vectorise. */
#include "classad/rows.h"

#include <glib.h>

void classad_rows_finish(struct classad_rows *rows)
{
    g_free(rows->words);
    *rows = (struct classad_rows){0};
}

/* Memory comes eight words at a time, so that a set which grows row by row seldom moves. */
static size_t whole_lines(size_t word_count)
{
    return (word_count + 7) / 8 * 8;
}

static void reserve(struct classad_rows *rows, size_t word_count)
{
    if (word_count <= rows->word_count)
        return;
    if (whole_lines(word_count) > whole_lines(rows->word_count))
        rows->words = g_renew(uint64_t, rows->words, whole_lines(word_count));
    memset(rows->words + rows->word_count, 0, (word_count - rows->word_count) * sizeof(uint64_t));
    rows->word_count = word_count;
}

void classad_rows_add(struct classad_rows *rows, size_t row)
{
    reserve(rows, row / 64 + 1);
    rows->words[row / 64] |= UINT64_C(1) << row % 64;
}

void classad_rows_remove(struct classad_rows *rows, size_t row)
{
    if (row / 64 < rows->word_count)
        rows->words[row / 64] &= ~(UINT64_C(1) << row % 64);
}

static void empty_from(struct classad_rows *rows, size_t word)
{
    if (word < rows->word_count)
        memset(rows->words + word, 0, (rows->word_count - word) * sizeof(uint64_t));
}

void classad_rows_empty(struct classad_rows *rows)
{
    empty_from(rows, 0);
}

void classad_rows_copy(struct classad_rows *rows, const struct classad_rows *from)
{
    reserve(rows, from->word_count);
    if (from->word_count > 0)
        memcpy(rows->words, from->words, from->word_count * sizeof(uint64_t));
    empty_from(rows, from->word_count);
}

void classad_rows_add_all(struct classad_rows *rows, const struct classad_rows *more)
{
    classad_rows_add_common(rows, more, more);
}

void classad_rows_add_common(struct classad_rows *rows, const struct classad_rows *a,
                             const struct classad_rows *b)
{
    size_t count = MIN(a->word_count, b->word_count);
    reserve(rows, count);
    uint64_t *words = rows->words;
    const uint64_t *left = a->words, *right = b->words;
    for (size_t i = 0; i < count; i++)
        words[i] |= left[i] & right[i];
}

void classad_rows_remove_all(struct classad_rows *rows, const struct classad_rows *less)
{
    size_t count = MIN(rows->word_count, less->word_count);
    uint64_t *words = rows->words;
    const uint64_t *others = less->words;
    for (size_t i = 0; i < count; i++)
        words[i] &= ~others[i];
}

void classad_rows_intersect(struct classad_rows *rows, const struct classad_rows *with)
{
    size_t count = MIN(rows->word_count, with->word_count);
    uint64_t *words = rows->words;
    const uint64_t *others = with->words;
    for (size_t i = 0; i < count; i++)
        words[i] &= others[i];
    empty_from(rows, count);
}

bool classad_rows_overlap(const struct classad_rows *a, const struct classad_rows *b)
{
    size_t count = MIN(a->word_count, b->word_count);
    for (size_t i = 0; i < count; i++)
        if (a->words[i] & b->words[i])
            return true;
    return false;
}

size_t classad_rows_count(const struct classad_rows *rows, size_t enough)
{
    size_t count = 0;
    for (size_t i = 0; i < rows->word_count && count <= enough; i++)
        if (rows->words[i])
            count += (size_t)__builtin_popcountll(rows->words[i]);
    return count;
}

size_t classad_rows_next(const struct classad_rows *rows, size_t start)
{
    uint64_t wanted = UINT64_MAX << start % 64;
    for (size_t i = start / 64; i < rows->word_count; i++, wanted = UINT64_MAX)
        if (rows->words[i] & wanted)
            return i * 64 + (size_t)__builtin_ctzll(rows->words[i] & wanted);
    return CLASSAD_NO_ROW;
}
