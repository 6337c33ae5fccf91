#include "defrag/core/forecast.h"

#include <math.h>

/* How long a job is taken to run while nothing is known of its submitter's. */
static const double GUESSED_RUN_MS = 3600.0 * MS_PER_S;

struct leaver {
    const struct tenant *tenant;
    double left_ms; /* on average, unless it is declared */
};

struct outlook {
    const struct site *site;
    guint count;
    guint declared; /* these come first */
    struct leaver leavers[];
};

static bool is_declared(const struct tenant *tenant)
{
    return tenant->ends_by_ms != NEVER;
}

/* A job grows likelier to end as it nears the usual length. One that is far past it is of another
 * kind, and will go on for a good part of its age again. */
static double time_left_ms(const struct tenant *tenant, int64_t now_ms)
{
    if (is_declared(tenant))
        return (double)MAX(tenant->ends_by_ms - now_ms, 0);
    double age_ms = (double)MAX(now_ms - tenant->started_ms, 0);
    double typical_ms = tenant->typical_ms ? (double)tenant->typical_ms : GUESSED_RUN_MS;
    return fmax(typical_ms / (0.5 + age_ms / typical_ms), age_ms / 2);
}

static bool leaves_before(const struct leaver *a, const struct leaver *b)
{
    if (is_declared(a->tenant) != is_declared(b->tenant))
        return is_declared(a->tenant);
    return a->left_ms < b->left_ms;
}

/* Sorted by insertion, since tenants come oldest first and so mostly in order. */
struct outlook *outlook_create(const struct site *site, const struct tenant *tenants,
                               int64_t now_ms)
{
    struct outlook *outlook =
        g_malloc(sizeof *outlook + site->tenant_count * sizeof(struct leaver));
    *outlook = (struct outlook){site, .count = site->tenant_count};
    for (guint i = 0; i < outlook->count; i++) {
        struct leaver leaver = {&tenants[i], time_left_ms(&tenants[i], now_ms)};
        guint place = i;
        for (; place > 0 && leaves_before(&leaver, &outlook->leavers[place - 1]); place--)
            outlook->leavers[place] = outlook->leavers[place - 1];
        outlook->leavers[place] = leaver;
        outlook->declared += is_declared(leaver.tenant);
    }
    return outlook;
}

void outlook_destroy(struct outlook *outlook)
{
    g_free(outlook);
}

/* The kinds of which the site is short, and by how much. */
struct shortage {
    int count;
    int kind[RESOURCE_KIND_LIMIT];
    int64_t whole[RESOURCE_KIND_LIMIT]; /* as the shape asks */
    int64_t left[RESOURCE_KIND_LIMIT];
    int kinds_left;
};

static struct shortage shortage_of(const struct outlook *outlook, const struct resources *shape)
{
    struct shortage shortage = {0};
    for (int kind = 0; kind < RESOURCE_KIND_LIMIT; kind++) {
        int64_t left = shape->amount[kind] - outlook->site->free.amount[kind];
        if (left <= 0)
            continue;
        shortage.kind[shortage.count] = kind;
        shortage.whole[shortage.count] = shape->amount[kind];
        shortage.left[shortage.count++] = left;
    }
    shortage.kinds_left = shortage.count;
    return shortage;
}

static bool is_awaited(const struct shortage *shortage, const struct tenant *tenant)
{
    bool helps = false, smaller = false;
    for (int i = 0; i < shortage->count; i++) {
        int64_t amount = tenant->portion.amount[shortage->kind[i]];
        helps |= amount > 0 && shortage->left[i] > 0;
        smaller |= amount < shortage->whole[i];
    }
    return helps && smaller && !tenant->borrower;
}

/* Returns whether that ends the shortage of some kind. */
static bool relieve(struct shortage *shortage, const struct tenant *tenant)
{
    int before = shortage->kinds_left;
    for (int i = 0; i < shortage->count; i++) {
        bool was_short = shortage->left[i] > 0;
        shortage->left[i] -= tenant->portion.amount[shortage->kind[i]];
        shortage->kinds_left -= was_short && shortage->left[i] <= 0;
    }
    return shortage->kinds_left < before;
}

static const struct leaver *next_awaited(const struct shortage *shortage, const struct leaver *from,
                                         const struct leaver *end)
{
    while (from < end && !is_awaited(shortage, from->tenant))
        from++;
    return from;
}

/* In ends a millisecond. */
static double ending_rate(const struct shortage *shortage, const struct leaver *from,
                          const struct leaver *end)
{
    double rate = 0;
    for (; from < end; from++)
        rate += is_awaited(shortage, from->tenant) ? 1 / from->left_ms : 0;
    return rate;
}

bool outlook_forecast(const struct outlook *outlook, const struct resources *shape,
                      struct forecast *forecast)
{
    const struct leaver *sure = outlook->leavers, *sure_end = sure + outlook->declared;
    const struct leaver *unsure = sure_end, *end = outlook->leavers + outlook->count;
    struct shortage shortage = shortage_of(outlook, shape);
    for (const struct leaver *each = sure; outlook->site->held_for && each < end; each++)
        if (each->tenant->borrower)
            relieve(&shortage, each->tenant);

    *forecast = (struct forecast){0};
    int64_t idle_cores = outlook->site->free.amount[RESOURCE_CPUS];
    double rate = ending_rate(&shortage, unsure, end), last_unsure_ms = 0;
    while (shortage.kinds_left > 0) {
        sure = next_awaited(&shortage, sure, sure_end);
        unsure = next_awaited(&shortage, unsure, end);
        if (sure == sure_end && unsure == end)
            return false;
        double sure_ms = sure < sure_end ? sure->left_ms : INFINITY;
        double unsure_ms =
            unsure < end ? last_unsure_ms + 1 / fmax(rate, 1 / unsure->left_ms) : INFINITY;
        double at_ms = fmin(sure_ms, unsure_ms);
        forecast->waste_core_ms +=
            (double)MIN(idle_cores, shape->amount[RESOURCE_CPUS]) * (at_ms - forecast->wait_ms);
        forecast->wait_ms = at_ms;

        const struct leaver *leaver = sure_ms <= unsure_ms ? sure++ : unsure++;
        idle_cores += leaver->tenant->portion.amount[RESOURCE_CPUS];
        if (!is_declared(leaver->tenant)) {
            last_unsure_ms = at_ms;
            rate -= 1 / leaver->left_ms;
        }
        if (relieve(&shortage, leaver->tenant) && shortage.kinds_left > 0)
            rate = ending_rate(&shortage, unsure, end);
    }
    return true;
}
