/* demand.c: holds room for the jobs that are owed it, where that costs least.
 *
 * Each report is answered with all the holds that should stand. Those that stood are kept. Then the
 * needs take turns to have one more each, for as long as the budget lasts.
 *
 * The budget is a balance of core time that fills at DEFRAG_WASTE_BUDGET of the farm, up to what
 * DEFRAG_WASTE_WINDOW brings, and is drawn on by every core that idles in a hold. New holds must be
 * covered by it, but a need's first only has to find it above zero, so that no job is too large to
 * afford. Once it is overdrawn, only the oldest holds stay: as many as it refills for, or one. */
#include <math.h>

#include "defrag/core/forecast.h"
#include "defrag/core/policy.h"

enum {
    FORECAST_BUDGET = 1000, /* for a report, unless more holds than that are wanted */
    MOVE_ADVANTAGE = 4,     /* how much cheaper a slot must look for a hold to start again there */
};

/* What a core that a job waits for counts, beside one that is idle. */
static const double WAITING_COST = 0.125;

struct demand {
    GArray *holds; /* struct hold_order, the oldest first */
    double balance_core_ms;
    int64_t balanced_ms;
    guint reports;
};

/* A site as a place to gather one need's shape. */
struct option {
    guint site;
    struct forecast forecast;
    double cost;
};

struct claimant {
    const struct need *need;
    int64_t holds;
    GArray *options; /* the cheapest last; NULL until they are wanted */
};

struct round {
    struct demand *demand;
    const struct needs *report;
    int64_t now_ms;
    struct claimant *claimants;
    guint *first_tenants;      /* by site */
    struct outlook **outlooks; /* the same; NULL until one is wanted */
    bool *taken;               /* the same */
    GArray *holds;
    double uncommitted_core_ms;
};

static const struct site *site_at(const struct round *round, guint index)
{
    return &g_array_index(round->report->sites, struct site, index);
}

static bool weigh(struct round *round, const struct need *need, guint site, struct option *option)
{
    const struct tenant *tenants = (const struct tenant *)round->report->tenants->data;
    if (!round->outlooks[site])
        round->outlooks[site] =
            outlook_create(site_at(round, site),
                           tenants ? tenants + round->first_tenants[site] : NULL, round->now_ms);
    *option = (struct option){.site = site};
    if (!outlook_forecast(round->outlooks[site], &need->shape, &option->forecast))
        return false;
    double waiting_core_ms = (double)need->shape.amount[RESOURCE_CPUS] * option->forecast.wait_ms;
    option->cost = option->forecast.waste_core_ms + WAITING_COST * waiting_core_ms;
    return true;
}

static int compare_options(gconstpointer left, gconstpointer right)
{
    const struct option *a = left, *b = right;
    if (a->cost != b->cost)
        return a->cost < b->cost ? 1 : -1;
    return a->site < b->site ? 1 : -1;
}

/* Of many homes, another stretch is looked at each time. */
static GArray *find_options(struct round *round, const struct need *need)
{
    GArray *options = g_array_new(false, false, sizeof(struct option));
    int64_t wanted = MAX(FORECAST_BUDGET / round->report->needs->len, 2 * need->count);
    guint home_count = need->homes->len;
    uint64_t first = (uint64_t)round->demand->reports * (uint64_t)wanted;
    for (guint i = 0; i < home_count && options->len < wanted; i++) {
        struct option option;
        if (weigh(round, need, g_array_index(need->homes, guint, (first + i) % home_count),
                  &option))
            g_array_append_val(options, option);
    }
    g_array_sort(options, compare_options);
    return options;
}

/* NULL if there is none. It lasts until the next call. */
static const struct option *cheapest(struct round *round, struct claimant *claimant)
{
    if (!claimant->options)
        claimant->options = find_options(round, claimant->need);
    for (GArray *options = claimant->options; options->len > 0;
         g_array_set_size(options, options->len - 1)) {
        const struct option *last = &g_array_index(options, struct option, options->len - 1);
        if (!round->taken[last->site])
            return last;
    }
    return NULL;
}

static void hold(struct round *round, struct claimant *claimant, const struct option *option)
{
    struct hold_order order = {site_at(round, option->site)->slot, claimant->need->id,
                               round->now_ms + (int64_t)fmin(option->forecast.wait_ms, INT32_MAX)};
    g_array_append_val(round->holds, order);
    round->taken[option->site] = true;
    round->uncommitted_core_ms -= option->forecast.waste_core_ms;
    claimant->holds++;
}

static void keep_or_move(struct round *round, struct claimant *claimant, guint site)
{
    struct option here;
    bool described = site_at(round, site)->tenant_count > 0;
    if (!weigh(round, claimant->need, site, &here) && described)
        return;
    const struct option *other = cheapest(round, claimant);
    hold(round, claimant, other && other->cost * MOVE_ADVANTAGE < here.cost ? other : &here);
}

static struct claimant *claimant_of(const struct round *round, int64_t id)
{
    for (guint i = 0; i < round->report->needs->len; i++)
        if (round->claimants[i].need->id == id)
            return &round->claimants[i];
    return NULL;
}

static void keep_holds(struct round *round, double affordable_cores)
{
    g_autoptr(GHashTable) held = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (guint i = 0; i < round->report->sites->len; i++)
        if (site_at(round, i)->held_for)
            g_hash_table_add(held, (void *)site_at(round, i));
    for (guint i = 0; i < round->demand->holds->len; i++) {
        const struct hold_order *order = &g_array_index(round->demand->holds, struct hold_order, i);
        const struct site *site = g_hash_table_lookup(held, &order->slot);
        struct claimant *claimant = site ? claimant_of(round, site->held_for) : NULL;
        if (!claimant || claimant->holds == claimant->need->count)
            continue;
        affordable_cores -= (double)claimant->need->shape.amount[RESOURCE_CPUS];
        if (affordable_cores >= 0 || round->holds->len == 0)
            keep_or_move(round, claimant, (guint)(site - site_at(round, 0)));
    }
}

static bool add_hold(struct round *round, struct claimant *claimant)
{
    const struct option *option =
        claimant->holds < claimant->need->count ? cheapest(round, claimant) : NULL;
    if (!option ||
        (claimant->holds > 0 && option->forecast.waste_core_ms > round->uncommitted_core_ms))
        return false;
    hold(round, claimant, option);
    return true;
}

/* Those with the fewest go first, so that one great need does not keep out the others. */
static void add_holds(struct round *round)
{
    for (int64_t level = 0, next; level != INT64_MAX; level = next) {
        next = INT64_MAX;
        for (guint i = 0; i < round->report->needs->len; i++) {
            struct claimant *claimant = &round->claimants[i];
            if (claimant->holds > level || (claimant->holds == level && add_hold(round, claimant)))
                next = MIN(next, claimant->holds);
        }
    }
}

static struct round round_create(struct demand *demand, const struct needs *report, int64_t now_ms)
{
    guint sites = report->sites->len;
    struct round round = {
        .demand = demand,
        .report = report,
        .now_ms = now_ms,
        .claimants = g_new0(struct claimant, report->needs->len),
        .first_tenants = g_new0(guint, sites),
        .outlooks = g_new0(struct outlook *, sites),
        .taken = g_new0(bool, sites),
        .holds = g_array_new(false, false, sizeof(struct hold_order)),
        .uncommitted_core_ms = demand->balance_core_ms,
    };
    for (guint i = 0; i < report->needs->len; i++)
        round.claimants[i].need = &g_array_index(report->needs, struct need, i);
    for (guint i = 1; i < sites; i++)
        round.first_tenants[i] = round.first_tenants[i - 1] + site_at(&round, i - 1)->tenant_count;
    return round;
}

static void round_finish(struct round *round)
{
    for (guint i = 0; i < round->report->needs->len; i++)
        g_clear_pointer(&round->claimants[i].options, g_array_unref);
    for (guint i = 0; i < round->report->sites->len; i++)
        outlook_destroy(round->outlooks[i]);
    g_free(round->claimants);
    g_free(round->first_tenants);
    g_free(round->outlooks);
    g_free(round->taken);
}

/* Returns the cores that the budget affords for good. */
static double strike_balance(const struct defrag *defrag, const struct needs *report,
                             int64_t now_ms)
{
    struct demand *demand = defrag->state;
    double cores = defrag->settings->waste_budget * (double)report->farm_cores;
    double most = cores * (double)defrag->settings->waste_window_ms;
    double before = demand->reports++ ? demand->balance_core_ms : most;
    double earned = cores * (double)MAX(now_ms - demand->balanced_ms, 0);
    demand->balance_core_ms = fmin(before + earned - (double)report->wasted_core_ms, most);
    demand->balanced_ms = now_ms;
    if (before > 0 && demand->balance_core_ms <= 0)
        note(&defrag->notes, LOG_LEVEL_WARNING, "DEFRAG_WASTE_BUDGET is spent, so large jobs wait");
    return cores;
}

static void send_holds(struct defrag *defrag)
{
    const struct demand *demand = defrag->state;
    defrag_send(defrag, (struct message){MESSAGE_HOLDS, .holds = g_array_copy(demand->holds)});
}

static void receive(struct defrag *defrag, const struct message *message, int64_t now_ms)
{
    if (message->kind != MESSAGE_NEEDS)
        return;
    struct demand *demand = defrag->state;
    double affordable_cores = strike_balance(defrag, &message->needs, now_ms);
    bool solvent = demand->balance_core_ms > 0;
    struct round round = round_create(demand, &message->needs, now_ms);
    keep_holds(&round, solvent ? INFINITY : affordable_cores);
    if (solvent)
        add_holds(&round);
    round_finish(&round);

    if (round.holds->len != demand->holds->len)
        note(&defrag->notes, LOG_LEVEL_INFO, "holding room on %u slots, for %u kinds of job",
             round.holds->len, message->needs.needs->len);
    g_array_unref(demand->holds);
    demand->holds = round.holds;
    send_holds(defrag);
}

static void begin(struct defrag *defrag, UNUSED int64_t now_ms)
{
    g_array_set_size(((struct demand *)defrag->state)->holds, 0);
    send_holds(defrag);
}

static void *create(void)
{
    struct demand *demand = g_new0(struct demand, 1);
    demand->holds = g_array_new(false, false, sizeof(struct hold_order));
    return demand;
}

static void destroy(void *demand)
{
    g_array_unref(((struct demand *)demand)->holds);
    g_free(demand);
}

const struct policy demand_policy = {"demand", create, destroy, begin, .receive = receive};
