/* sorting.c: an ad's attributes in order of name, as every ad that is stored or sent has them. */
#include "classad/ad.h"
#include "classad/syntax/intern.h"

enum {
    USUAL_COUNT = 160
};

struct item {
    uint64_t prefix; /* the start of the name in lower case, which settles most comparisons */
    struct classad_attribute attribute;
};

static uint64_t prefix_of(const struct classad_string *name)
{
    uint64_t prefix = 0;
    for (size_t i = 0; i < sizeof prefix; i++) {
        uint8_t byte = (uint8_t)name->text[MIN(i, name->length)];
        prefix = prefix << 8 | (byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte);
    }
    return prefix;
}

static bool is_before(const struct item *a, const struct item *b)
{
    if (a->prefix != b->prefix)
        return a->prefix < b->prefix;
    return g_ascii_strcasecmp(a->attribute.name->text, b->attribute.name->text) < 0;
}

/* qsort() spends three times as long on calls and copies. `spare` has room for half the items. */
static void merge_sort(struct item *items, size_t count, struct item *spare)
{
    if (count < 2)
        return;
    size_t half = count / 2;
    merge_sort(items, half, spare);
    merge_sort(items + half, count - half, spare);
    for (size_t i = 0; i < half; i++)
        spare[i] = items[i];
    const struct item *left = spare, *right = items + half, *end = items + count;
    for (struct item *next = items; left < spare + half; next++)
        *next = right < end && is_before(right, left) ? *right++ : *left++;
}

static GArray *sorted(struct classad_cursor at)
{
    size_t most = 0;
    for (const struct classad *layer = at.ad; layer; layer = at.own ? NULL : classad_base(layer))
        most += classad_own_count(layer);
    struct item near[2 * USUAL_COUNT];
    g_autofree struct item *far = most > USUAL_COUNT ? g_new(struct item, 2 * most) : NULL;
    struct item *items = far ? far : near;
    size_t count = 0;
    while (classad_next(&at))
        items[count++] = (struct item){prefix_of(at.attribute.name), at.attribute};
    merge_sort(items, count, items + count);
    GArray *attributes = g_array_new(false, false, sizeof(struct classad_attribute));
    g_array_set_size(attributes, count);
    for (size_t i = 0; i < count; i++)
        g_array_index(attributes, struct classad_attribute, i) = items[i].attribute;
    return attributes;
}

GArray *classad_sorted(const struct classad *ad)
{
    return sorted((struct classad_cursor){.ad = ad});
}

GArray *classad_sorted_own(const struct classad *ad)
{
    return sorted((struct classad_cursor){.ad = ad, .own = true});
}
