/* rows.h: a set of a table's rows, a bit for each. All zero is the empty set. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CLASSAD_NO_ROW SIZE_MAX

/* Rows beyond `word_count` words are not in the set. */
struct classad_rows {
    uint64_t *words;
    size_t word_count;
};

void classad_rows_finish(struct classad_rows *rows);

#define AUTO_ROWS __attribute__((cleanup(classad_rows_finish))) struct classad_rows

/* Makes `word_count` at least that, without changing the set. */
void classad_rows_reserve(struct classad_rows *rows, size_t word_count);

static inline void classad_rows_add(struct classad_rows *rows, size_t row)
{
    if (row / 64 >= rows->word_count)
        classad_rows_reserve(rows, row / 64 + 1);
    rows->words[row / 64] |= UINT64_C(1) << row % 64;
}

static inline void classad_rows_remove(struct classad_rows *rows, size_t row)
{
    if (row / 64 < rows->word_count)
        rows->words[row / 64] &= ~(UINT64_C(1) << row % 64);
}

static inline bool classad_rows_has(const struct classad_rows *rows, size_t row)
{
    return row / 64 < rows->word_count && rows->words[row / 64] >> row % 64 & 1;
}

void classad_rows_empty(struct classad_rows *rows);
void classad_rows_copy(struct classad_rows *rows, const struct classad_rows *from);
void classad_rows_add_all(struct classad_rows *rows, const struct classad_rows *more);
void classad_rows_remove_all(struct classad_rows *rows, const struct classad_rows *less);
void classad_rows_intersect(struct classad_rows *rows, const struct classad_rows *with);

/* Adds the rows that are in both `a` and `b`. */
void classad_rows_add_common(struct classad_rows *rows, const struct classad_rows *a,
                             const struct classad_rows *b);
bool classad_rows_overlap(const struct classad_rows *a, const struct classad_rows *b);

/* How many there are, or some number above `enough` if there are more than that. */
size_t classad_rows_count(const struct classad_rows *rows, size_t enough);

/* The first row from that word on, and from row `start` on; or CLASSAD_NO_ROW. */
size_t classad_rows_first_from_word(const struct classad_rows *rows, size_t word);

static inline size_t classad_rows_next(const struct classad_rows *rows, size_t start)
{
    uint64_t rest = start / 64 < rows->word_count ? rows->words[start / 64] >> start % 64 : 0;
    return rest ? start + (size_t)__builtin_ctzll(rest)
                : classad_rows_first_from_word(rows, start / 64 + 1);
}

static inline bool classad_rows_any(const struct classad_rows *rows)
{
    return classad_rows_next(rows, 0) != CLASSAD_NO_ROW;
}

/* In ascending order. The body may remove the current row. */
#define CLASSAD_ROWS_EACH(row, rows)                                                               \
    for (size_t row = classad_rows_next(rows, 0); (row) != CLASSAD_NO_ROW;                         \
         (row) = classad_rows_next(rows, (row) + 1))
