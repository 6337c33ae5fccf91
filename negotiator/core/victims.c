#include "negotiator/core/victims.h"

#include <math.h>

enum {
    STEP_LIMIT = 4096
};

/* Branch and bound over taking or leaving each claim in turn. */
struct search {
    const struct prey *prey;
    guint count;
    const struct resources *lacking;
    struct resources *rest; /* at i, all that the prey from i on hold */
    GArray *taken;
    struct resources freed;
    double weight;
    int steps;
    struct victims best;
};

static int compare_sizes(const struct claim *a, const struct claim *b)
{
    if (a->weight != b->weight)
        return a->weight < b->weight ? -1 : 1;
    for (int i = 0; i < RESOURCE_KIND_LIMIT; i++)
        if (a->portion->amount[i] != b->portion->amount[i])
            return a->portion->amount[i] > b->portion->amount[i] ? -1 : 1;
    return 0;
}

static int compare_prey(gconstpointer left, gconstpointer right)
{
    const struct prey *a = left, *b = right;
    int by_size = compare_sizes(a->claim, b->claim);
    return by_size ? by_size : (a->rank < b->rank) - (a->rank > b->rank);
}

bool victims_before(const struct victims *a, const struct victims *b)
{
    if (!a->prey || !b->prey)
        return a->prey != NULL;
    if (fabs(a->weight - b->weight) > WEIGHT_TOLERANCE)
        return a->weight < b->weight;
    return a->prey->len != b->prey->len ? a->prey->len < b->prey->len : a->rank > b->rank;
}

/* One that was taken late may have made an earlier one needless. */
static void consider_taken(struct search *search)
{
    struct victims set = {.prey = g_array_copy(search->taken)};
    struct resources freed = search->freed;
    for (guint i = set.prey->len; i-- > 0;) {
        const struct prey *prey = &g_array_index(set.prey, struct prey, i);
        struct resources without = resources_beyond(&freed, prey->claim->portion);
        if (resources_fit(search->lacking, &without)) {
            freed = without;
            g_array_remove_index(set.prey, i);
        } else {
            set.weight += prey->claim->weight;
            set.rank += prey->rank;
        }
    }
    set.rank /= MAX(set.prey->len, 1);
    GArray *worse = set.prey;
    if (victims_before(&set, &search->best)) {
        worse = search->best.prey;
        search->best = set;
    }
    g_clear_pointer(&worse, g_array_unref);
}

static void search_from(struct search *search, guint first);

static void try_taking(struct search *search, guint index)
{
    const struct prey *prey = &search->prey[index];
    double excess = prey->excess ? *prey->excess : 0, weight = search->weight;
    if (prey->excess)
        *prey->excess -= prey->claim->weight;
    search->weight += prey->claim->weight;
    resources_add(&search->freed, prey->claim->portion);
    g_array_append_vals(search->taken, prey, 1);

    search_from(search, index + 1);

    g_array_set_size(search->taken, search->taken->len - 1);
    resources_subtract(&search->freed, prey->claim->portion);
    search->weight = weight;
    if (prey->excess)
        *prey->excess = excess;
}

static bool may_improve(const struct search *search, guint index)
{
    struct resources most = search->freed;
    resources_add(&most, &search->rest[index]);
    double weight = search->weight + search->prey[index].claim->weight;
    return resources_fit(search->lacking, &most) &&
           (!search->best.prey || weight <= search->best.weight + WEIGHT_TOLERANCE);
}

static void search_from(struct search *search, guint first)
{
    if (resources_fit(search->lacking, &search->freed)) {
        consider_taken(search);
        return;
    }
    const struct claim *tried = NULL; /* another of its size would do no better */
    for (guint i = first; i < search->count && may_improve(search, i); i++) {
        const struct prey *prey = &search->prey[i];
        if ((tried && compare_sizes(tried, prey->claim) == 0) ||
            (prey->excess && *prey->excess <= WEIGHT_TOLERANCE) ||
            !resources_help(prey->claim->portion, search->lacking, &search->freed))
            continue;
        if (search->steps++ > STEP_LIMIT)
            return;
        tried = prey->claim;
        try_taking(search, i);
    }
}

struct victims victims_choose(GArray *prey, const struct resources *lacking)
{
    g_array_sort(prey, compare_prey);
    struct search search = {
        .prey = (const struct prey *)prey->data,
        .count = prey->len,
        .lacking = lacking,
        .rest = g_new0(struct resources, prey->len + 1),
        .taken = g_array_new(false, false, sizeof(struct prey)),
    };
    for (guint i = prey->len; i-- > 0;) {
        search.rest[i] = search.rest[i + 1];
        resources_add(&search.rest[i], search.prey[i].claim->portion);
    }
    search_from(&search, 0);
    g_array_unref(search.taken);
    g_free(search.rest);
    return search.best;
}
