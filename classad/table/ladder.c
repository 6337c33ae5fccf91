#include "classad/table/ladder.h"

#include <glib.h>
#include <stdlib.h>

enum {
    RUNG_COUNT = 64,
    SAMPLE_SIZE = 16 * RUNG_COUNT,
};

struct ladder {
    int64_t rungs[RUNG_COUNT];                 /* ascending from INT64_MIN */
    struct classad_rows below[RUNG_COUNT + 1]; /* the last has every integer */
    struct classad_rows sides[LADDER_SIDE_COUNT];
    bool is_split; /* at `bound`: both Requirements tend to ask about the same one */
    int64_t bound;
};

static int in_order(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static void choose_rungs(struct ladder *ladder, const struct classad_value *values,
                         size_t row_count)
{
    int64_t sample[SAMPLE_SIZE] = {0};
    size_t count = 0;
    for (size_t i = 0; i < SAMPLE_SIZE; i++) {
        struct classad_value value = values[i * row_count / SAMPLE_SIZE];
        if (value.type == CLASSAD_INTEGER)
            sample[count++] = value.integer;
    }
    qsort(sample, count, sizeof sample[0], in_order);
    ladder->rungs[0] = INT64_MIN;
    for (size_t i = 1; i < RUNG_COUNT; i++)
        ladder->rungs[i] = sample[i * count / RUNG_COUNT];
}

/* The last rung that is not above the integer. */
static size_t rung_under(const struct ladder *ladder, int64_t integer)
{
    size_t rung = 0;
    for (size_t stride = RUNG_COUNT / 2; stride > 0; stride /= 2)
        rung += ladder->rungs[rung + stride] <= integer ? stride : 0;
    return rung;
}

static struct classad_rows *first_set_for(struct ladder *ladder, struct classad_value value)
{
    if (value.type == CLASSAD_INTEGER)
        return &ladder->below[rung_under(ladder, value.integer) + 1];
    return &ladder->sides[value.type == CLASSAD_UNDEFINED ? IS_UNDEFINED : IS_NO_INTEGER];
}

struct ladder *ladder_create(const struct classad_value *values, size_t row_count)
{
    struct ladder *ladder = g_new0(struct ladder, 1);
    choose_rungs(ladder, values, row_count);
    for (size_t row = row_count; row-- > 0;) /* from the end, so that no set has to grow */
        classad_rows_add(first_set_for(ladder, values[row]), row);
    for (size_t i = 0; i < RUNG_COUNT; i++)
        classad_rows_add_all(&ladder->below[i + 1], &ladder->below[i]);
    return ladder;
}

void ladder_destroy(struct ladder *ladder)
{
    if (!ladder)
        return;
    for (size_t i = 0; i <= RUNG_COUNT; i++)
        classad_rows_finish(&ladder->below[i]);
    for (size_t side = 0; side < LADDER_SIDE_COUNT; side++)
        classad_rows_finish(&ladder->sides[side]);
    g_free(ladder);
}

size_t ladder_bytes(size_t row_count)
{
    return sizeof(struct ladder) + RUNG_COUNT * row_count / CHAR_BIT;
}

void ladder_replace(struct ladder *ladder, size_t row, struct classad_value value)
{
    size_t rung = value.type == CLASSAD_INTEGER ? rung_under(ladder, value.integer) : RUNG_COUNT;
    for (size_t i = rung; classad_rows_has(&ladder->below[i], row); i--)
        classad_rows_remove(&ladder->below[i], row);
    for (size_t i = rung + 1; i <= RUNG_COUNT && !classad_rows_has(&ladder->below[i], row); i++)
        classad_rows_add(&ladder->below[i], row);
    classad_rows_remove(&ladder->sides[IS_UNDEFINED], row);
    classad_rows_remove(&ladder->sides[IS_NO_INTEGER], row);
    classad_rows_add(first_set_for(ladder, value), row);
    ladder->is_split = false;
}

const struct classad_rows *ladder_split(struct ladder *ladder, const struct classad_value *values,
                                        int64_t bound)
{
    struct classad_rows *sides = ladder->sides;
    if (ladder->is_split && ladder->bound == bound)
        return sides;
    const struct classad_rows *under = &ladder->below[rung_under(ladder, bound)], *over = under + 1;
    classad_rows_copy(&sides[BELOW_BOUND], under);
    classad_rows_copy(&sides[AT_BOUND], over);
    classad_rows_remove_all(&sides[AT_BOUND], under);
    classad_rows_copy(&sides[ABOVE_BOUND], &ladder->below[RUNG_COUNT]);
    classad_rows_remove_all(&sides[ABOVE_BOUND], over);
    CLASSAD_ROWS_EACH(row, &sides[AT_BOUND])
        __builtin_prefetch(&values[row]);
    CLASSAD_ROWS_EACH(row, &sides[AT_BOUND]) {
        int64_t integer = values[row].integer;
        classad_rows_remove(&sides[AT_BOUND], row);
        classad_rows_add(&sides[AT_BOUND + (integer > bound) - (integer < bound)], row);
    }
    ladder->is_split = true;
    ladder->bound = bound;
    return sides;
}
