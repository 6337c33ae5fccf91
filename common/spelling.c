#include "common/spelling.h"

#include <glib.h>
#include <stdbool.h>

enum {
    LONGEST_NAME = 127,
    MOST_SLIPS = 3,
};

static bool same(char a, char b)
{
    return g_ascii_tolower(a) == g_ascii_tolower(b);
}

size_t spelling_distance(const char *a, const char *b)
{
    size_t a_length = strlen(a), b_length = strlen(b);
    if (MAX(a_length, b_length) > LONGEST_NAME)
        return MAX(a_length, b_length);
    size_t rows[3][LONGEST_NAME + 1] = {
        0}; /* between each start of `b` and the last three of `a` */
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *last = rows[(i + 2) % 3], *before_last = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            row[j] = MIN(MIN(row[j - 1], last[j]) + 1, last[j - 1] + !same(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], before_last[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

/* One slip in a name of up to 6 letters, two in one of up to 11. */
void spelling_offer(struct spelling *spelling, const char *known)
{
    size_t length = strlen(spelling->typed), allowed = MIN((length + 3) / 5, MOST_SLIPS);
    if (strlen(known) > length + allowed || strlen(known) + allowed < length)
        return;
    size_t distance = spelling_distance(spelling->typed, known);
    bool is_better = !spelling->nearest || distance < spelling->distance ||
                     (distance == spelling->distance && strcmp(known, spelling->nearest) < 0);
    if (distance <= allowed && is_better)
        *spelling = (struct spelling){spelling->typed, known, distance};
}
