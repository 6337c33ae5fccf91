/* Sets of rows do what arrays of truths would, at lengths on either side of every vector's. */
#include "classad/rows.h"

#include <glib.h>

enum {
    ROW_LIMIT = 2600,
    SET_COUNT = 3,
};

struct twins {
    struct classad_rows rows;
    bool has[ROW_LIMIT];
};

static void fill(struct twins *set, GRand *random)
{
    classad_rows_finish(&set->rows);
    memset(set->has, 0, sizeof set->has);
    int length = g_rand_int_range(random, 1, ROW_LIMIT);
    for (int left = (1 << g_rand_int_range(random, 0, 12)) - 1; left > 0; left--) {
        int row = g_rand_int_range(random, 0, length);
        set->has[row] = left % 4 != 0;
        (set->has[row] ? classad_rows_add : classad_rows_remove)(&set->rows, (size_t)row);
    }
}

static void combine(int way, struct twins *set, const struct twins *a, const struct twins *b)
{
    if (way == 0)
        classad_rows_copy(&set->rows, &a->rows);
    else if (way == 1)
        classad_rows_intersect(&set->rows, &a->rows);
    else if (way == 2)
        classad_rows_remove_all(&set->rows, &a->rows);
    else
        classad_rows_add_common(&set->rows, &a->rows, &b->rows);
    for (size_t row = 0; row < ROW_LIMIT; row++) {
        bool had = set->has[row], in_a = a->has[row];
        const bool outcomes[] = {in_a, had && in_a, had && !in_a, had || (in_a && b->has[row])};
        set->has[row] = outcomes[way];
    }
}

static void check(const struct twins *set, const struct twins *other)
{
    size_t count = 0, next = classad_rows_next(&set->rows, 0);
    bool overlaps = false;
    for (size_t row = 0; row < ROW_LIMIT; row++) {
        if (!set->has[row])
            continue;
        g_assert_cmpuint(next, ==, row);
        next = classad_rows_next(&set->rows, row + 1);
        overlaps |= other->has[row];
        count++;
    }
    g_assert_cmpuint(next, ==, CLASSAD_NO_ROW);
    g_assert_cmpuint(classad_rows_count(&set->rows, count), ==, count);
    g_assert_true(count == 0 || classad_rows_count(&set->rows, count - 1) == count);
    g_assert_true(classad_rows_overlap(&set->rows, &other->rows) == overlaps);
}

static void test_random_sets(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct twins sets[SET_COUNT] = {0};
    for (int round = 0; round < 3000; round++) {
        struct twins *picked[SET_COUNT];
        for (size_t i = 0; i < SET_COUNT; i++)
            picked[i] = &sets[g_rand_int_range(random, 0, SET_COUNT)];
        fill(&sets[round % SET_COUNT], random);
        combine(g_rand_int_range(random, 0, 4), picked[0], picked[1], picked[2]);
        check(picked[0], picked[2]);
    }
    for (size_t i = 0; i < SET_COUNT; i++)
        classad_rows_finish(&sets[i].rows);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/rows/agree-with-arrays", test_random_sets);
    return g_test_run();
}
