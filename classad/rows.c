/* A set is a whole number of lines, so no loop has a remainder to see to. The loops take their
 * bounds and arrays into locals, without which the compiler must assume that a store changes them.
 */
#include "classad/rows.h"

#include <glib.h>

/* The loader picks the version that suits the processor. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif

enum {
    LINE_WORDS = 4
};

typedef uint64_t line
    __attribute__((vector_size(LINE_WORDS * sizeof(uint64_t)), aligned(8), may_alias));

static line *lines_of(const struct classad_rows *rows)
{
    return (line *)rows->words;
}

static size_t line_count(const struct classad_rows *rows)
{
    return rows->word_count / LINE_WORDS;
}

static inline bool has_any(const line *bits)
{
    return ((*bits)[0] | (*bits)[1] | (*bits)[2] | (*bits)[3]) != 0;
}

void classad_rows_finish(struct classad_rows *rows)
{
    g_free(rows->words);
    *rows = (struct classad_rows){0};
}

static void empty_from(struct classad_rows *rows, size_t word)
{
    if (word < rows->word_count)
        memset(rows->words + word, 0, (rows->word_count - word) * sizeof(uint64_t));
}

/* Leaves the new words as they come. */
static void lengthen(struct classad_rows *rows, size_t word_count)
{
    if (word_count <= rows->word_count)
        return;
    rows->word_count = (word_count + LINE_WORDS - 1) / LINE_WORDS * LINE_WORDS;
    rows->words = g_realloc(rows->words, rows->word_count * sizeof(uint64_t));
}

void classad_rows_reserve(struct classad_rows *rows, size_t word_count)
{
    size_t old_count = rows->word_count;
    lengthen(rows, word_count);
    empty_from(rows, old_count);
}

void classad_rows_empty(struct classad_rows *rows)
{
    empty_from(rows, 0);
}

void classad_rows_copy(struct classad_rows *rows, const struct classad_rows *from)
{
    lengthen(rows, from->word_count);
    if (from->word_count > 0)
        memcpy(rows->words, from->words, from->word_count * sizeof(uint64_t));
    empty_from(rows, from->word_count);
}

void classad_rows_add_all(struct classad_rows *rows, const struct classad_rows *more)
{
    classad_rows_add_common(rows, more, more);
}

VECTORISED void classad_rows_add_common(struct classad_rows *rows, const struct classad_rows *a,
                                        const struct classad_rows *b)
{
    size_t count = MIN(line_count(a), line_count(b)), had = MIN(line_count(rows), count);
    lengthen(rows, count * LINE_WORDS);
    line *lines = lines_of(rows);
    const line *left = lines_of(a), *right = lines_of(b);
    for (size_t i = 0; i < had; i++)
        lines[i] |= left[i] & right[i];
    for (size_t i = had; i < count; i++)
        lines[i] = left[i] & right[i];
}

VECTORISED void classad_rows_remove_all(struct classad_rows *rows, const struct classad_rows *less)
{
    size_t count = MIN(line_count(rows), line_count(less));
    line *lines = lines_of(rows);
    const line *others = lines_of(less);
    for (size_t i = 0; i < count; i++)
        lines[i] &= ~others[i];
}

VECTORISED void classad_rows_intersect(struct classad_rows *rows, const struct classad_rows *with)
{
    size_t count = MIN(line_count(rows), line_count(with));
    line *lines = lines_of(rows);
    const line *others = lines_of(with);
    for (size_t i = 0; i < count; i++)
        lines[i] &= others[i];
    empty_from(rows, count * LINE_WORDS);
}

/* The first line from `start` on in which the two have a row in common, or else `count`. Looking
 * into a vector costs more than the rest, so that is done once for four of them. */
static inline size_t first_common_line(const line *a, const line *b, size_t start, size_t count)
{
    size_t i = start;
    for (; i + 4 <= count; i += 4) {
        line common =
            (a[i] & b[i]) | (a[i + 1] & b[i + 1]) | (a[i + 2] & b[i + 2]) | (a[i + 3] & b[i + 3]);
        if (has_any(&common))
            break;
    }
    for (; i < count; i++) {
        line common = a[i] & b[i];
        if (has_any(&common))
            break;
    }
    return i;
}

VECTORISED bool classad_rows_overlap(const struct classad_rows *a, const struct classad_rows *b)
{
    size_t count = MIN(line_count(a), line_count(b));
    return first_common_line(lines_of(a), lines_of(b), 0, count) < count;
}

VECTORISED size_t classad_rows_count(const struct classad_rows *rows, size_t enough)
{
    const line *lines = lines_of(rows);
    size_t count = 0, end = line_count(rows);
    for (size_t i = 0; count <= enough && (i = first_common_line(lines, lines, i, end)) < end; i++)
        for (size_t word = 0; word < LINE_WORDS; word++)
            count += (size_t)__builtin_popcountll(lines[i][word]);
    return count;
}

VECTORISED size_t classad_rows_first_from_word(const struct classad_rows *rows, size_t word)
{
    for (; word < rows->word_count; word++) {
        if (word % LINE_WORDS == 0)
            word = LINE_WORDS * first_common_line(lines_of(rows), lines_of(rows), word / LINE_WORDS,
                                                  line_count(rows));
        if (word < rows->word_count && rows->words[word])
            return word * 64 + (size_t)__builtin_ctzll(rows->words[word]);
    }
    return CLASSAD_NO_ROW;
}
