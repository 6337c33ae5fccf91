/* supply.c: packs the waiting jobs, on paper, into
 *
 *  1. the room on workers that are up, whoever asked for them;
 *  2. our own workers that are on their way, the oldest first;
 *  3. new workers, for each resource in turn, as far as its limits allow.
 *
 * A queued worker that gets no job is not needed. Since others' workers count as soon as they are
 * up, provisioners that race for one demand each withdraw what the others have made needless. */
#include "common/config/text.h"
#include "common/slot_ad.h"
#include "tools/provision/core/block.h"
#include "tools/provision/core/parts.h"

enum {
    UNNEEDED_ROUNDS = 2 /* slots and jobs are not listed at one instant, so one proves nothing */
};

/* A need that a resource can serve. */
struct prospect {
    struct job_need *need;
    int64_t nodes; /* the fewest that will do */
};

/* One resource in one round. */
struct market {
    struct books *books;
    const struct view *view;
    struct resource *resource;
    GArray *prospects;
    int64_t most_standing, least_standing;
    int64_t standing, coming, leaving; /* workers; the second are among the first */
    int64_t free_nodes;
};

#define EACH_PROSPECT(each, market)                                                                \
    for (struct prospect * (each) = (struct prospect *)(market)->prospects->data,                  \
                           *each##_end = (each) + (market)->prospects->len;                        \
         (each) < each##_end; (each)++)

static int64_t most_lifetime_ms(const struct resource_settings *settings)
{
    return settings->most_lifetime_ms ? settings->most_lifetime_ms
                                      : settings->lifetime_ms + WORKER_OVERHEAD_MS;
}

/* For the jobs of a worker that starts now. */
static int64_t deadline_after(const struct view *view, int64_t lifetime_ms)
{
    return view->now_ms + MAX(lifetime_ms - WORKER_OVERHEAD_MS, 0);
}

static struct block *imagine(const struct market *market, int64_t nodes, int64_t deadline_ms)
{
    struct block *block =
        block_create(market->view->kinds, market->view->run_nodes, market->view->now_ms);
    block_add_nodes(block, market->resource->likeness, nodes, deadline_ms);
    return block;
}

static int64_t count_jobs(const struct market *market)
{
    int64_t count = 0;
    EACH_PROSPECT(prospect, market)
        count += prospect->need->count;
    return count;
}

/* Opening a market */

static void find_prospects(struct market *market)
{
    const struct resource_settings *settings = market->resource->settings;
    const GPtrArray *needs = market->view->demand->needs;
    OWNED(block) *node =
        imagine(market, 1, deadline_after(market->view, most_lifetime_ms(settings)));
    for (guint i = 0; i < needs->len; i++) {
        struct prospect prospect = {needs->pdata[i], block_nodes_for(node, needs->pdata[i])};
        if (prospect.nodes > 0 && prospect.nodes <= settings->most_nodes)
            g_array_append_val(market->prospects, prospect);
    }
}

/* A job that leaves a vacant worker alone is held back by something that more of them would not
 * cure: a quota, a limit, or a node that is not as it was expected to be. */
static void find_spurners(struct market *market, struct worker *worker, GHashTable *spurners)
{
    int64_t now_ms = market->view->now_ms;
    OWNED(block) *node =
        imagine(market, 1, deadline_ms_in(worker->slots->pdata[0], SLOT_DEADLINE_ATTRIBUTE));
    int64_t patience_ms = books_idle_ms(market->books, market->resource) / 2;
    bool is_overdue = worker->spurned_since_ms <= now_ms - patience_ms, is_wanted = false;
    EACH_PROSPECT(prospect, market) {
        int64_t nodes = block_nodes_for(node, prospect->need);
        if (nodes == 0 || nodes > worker->nodes_up)
            continue;
        is_wanted = true;
        if (is_overdue)
            g_hash_table_add(spurners, prospect->need);
    }
    worker->spurned_since_ms = is_wanted ? MIN(worker->spurned_since_ms, now_ms) : NEVER;
    worker->is_spurned = is_wanted && is_overdue;
}

static void sift_prospects(struct market *market)
{
    g_autoptr(GHashTable) spurners = g_hash_table_new(NULL, NULL);
    EACH_WORKER(worker, market->books) {
        if (worker->resource != market->resource || worker->nodes_up == 0)
            continue;
        if (worker->nodes_busy == 0) {
            find_spurners(market, worker, spurners);
        } else {
            worker->spurned_since_ms = NEVER;
            worker->is_spurned = false;
        }
    }
    guint kept = 0;
    EACH_PROSPECT(prospect, market)
        if (!g_hash_table_contains(spurners, prospect->need))
            g_array_index(market->prospects, struct prospect, kept++) = *prospect;
    g_array_set_size(market->prospects, kept);
}

static void count_workers(struct market *market)
{
    market->standing = market->coming = market->leaving = 0;
    market->free_nodes = market->resource->free_nodes;
    EACH_WORKER(worker, market->books) {
        if (worker->resource != market->resource)
            continue;
        market->standing += worker_stands(worker);
        market->coming += worker->phase < WORKER_UP;
        market->leaving += worker->phase == WORKER_LEAVING && worker->report != REPORT_NONE;
        market->free_nodes -= worker->phase <= WORKER_QUEUED ? worker->nodes : 0;
    }
}

static struct market market_open(struct books *books, const struct view *view,
                                 struct resource *resource)
{
    int64_t throttle = resource_ordered(resource, ORDER_THROTTLE, INT64_MAX, view->now_ms);
    int64_t boost = resource_ordered(resource, ORDER_BOOST, 0, view->now_ms);
    struct market market = {
        .books = books,
        .view = view,
        .resource = resource,
        .prospects = g_array_new(false, false, sizeof(struct prospect)),
        .most_standing = MIN(resource->settings->most_workers, throttle),
        .least_standing = MIN(resource->settings->most_workers, boost),
    };
    find_prospects(&market);
    resource->suitable_jobs = count_jobs(&market);
    sift_prospects(&market);
    return market;
}

static void market_close(void *market)
{
    g_array_unref(((struct market *)market)->prospects);
}

/* Packing */

static void offer_prospects(const struct market *market, struct block *block)
{
    EACH_PROSPECT(prospect, market)
        block_take(block, prospect->need);
}

/* The nodes of one worker do not all join at once. */
static void add_latecomers(struct block *block, const struct worker *worker,
                           const struct view *view)
{
    if (worker->resource && worker->joined_ms != NEVER &&
        view->now_ms - worker->joined_ms <= worker->resource->settings->join_limit_ms)
        block_add_nodes(block, worker->resource->likeness, worker->nodes - worker->most_nodes_up,
                        deadline_after(view, worker->lifetime_ms));
}

static void fill_live_worker(const struct books *books, const char *name, const GPtrArray *slots,
                             const struct view *view)
{
    const struct worker *own = books_worker(books, name);
    if (own && !worker_stands(own))
        return;
    OWNED(block) *block = block_create(view->kinds, view->run_nodes, view->now_ms);
    for (guint i = 0; i < slots->len; i++)
        block_add_slot(block, slots->pdata[i], watch_begins_node(slots, i));
    if (own)
        add_latecomers(block, own, view);
    for (guint i = 0; i < view->demand->needs->len; i++)
        block_take(block, view->demand->needs->pdata[i]);
}

static void fill_live_workers(const struct books *books, const struct view *view)
{
    g_autoptr(GTree) by_worker =
        g_tree_new_full(text_compare_keys, NULL, g_free, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < view->slots->len; i++) {
        g_autofree char *name = watch_worker_of(view->slots->pdata[i]);
        GPtrArray *slots = g_tree_lookup(by_worker, name);
        if (!slots)
            g_tree_insert(by_worker, g_steal_pointer(&name), slots = g_ptr_array_new());
        g_ptr_array_add(slots, view->slots->pdata[i]);
    }
    for (GTreeNode *node = g_tree_node_first(by_worker); node; node = g_tree_node_next(node))
        fill_live_worker(books, g_tree_node_key(node), g_tree_node_value(node), view);
}

static void fill_coming_workers(const struct market *market, enum worker_phase least,
                                enum worker_phase most)
{
    EACH_WORKER(worker, market->books) {
        if (worker->resource != market->resource || worker->phase < least || worker->phase > most)
            continue;
        OWNED(block) *block =
            imagine(market, worker->nodes, deadline_after(market->view, worker->lifetime_ms));
        offer_prospects(market, block);
        worker->unneeded_rounds =
            block->jobs > 0 ? 0 : MIN(worker->unneeded_rounds + 1, UNNEEDED_ROUNDS);
    }
}

/* Letting go */

/* NULL if it should stay. A worker with a job always does, and most leave by themselves. */
static const char *reason_to_dismiss(const struct market *market, const struct worker *worker)
{
    bool is_queued = worker->phase == WORKER_QUEUED;
    bool is_vacant = worker->phase == WORKER_UP && worker->vacant_since_ms != NEVER;
    if ((is_queued || is_vacant) && market->standing > market->most_standing)
        return "it is over the limit";
    if (market->standing <= market->least_standing)
        return NULL;
    if (is_queued && worker->unneeded_rounds >= UNNEEDED_ROUNDS)
        return "no job needs it any more";
    int64_t idle_ms = books_idle_ms(market->books, market->resource);
    if (is_vacant && worker->is_kept && market->view->now_ms - worker->vacant_since_ms >= idle_ms)
        return "it is idle, and no boost keeps it";
    return NULL;
}

/* The youngest go first, since the others have the better places in the queue. */
static void dismiss_surplus(struct market *market)
{
    for (guint i = market->books->workers->len; i-- > 0;) {
        struct worker *worker = market->books->workers->pdata[i];
        const char *why =
            worker->resource == market->resource ? reason_to_dismiss(market, worker) : NULL;
        if (!why)
            continue;
        watch_dismiss(worker, why, market->view);
        market->standing--;
    }
}

/* Asking */

/* What is free can start at once; but a job that needs more nodes than that must not wait for ever.
 */
static int64_t nodes_to_try(const struct market *market)
{
    const struct resource_settings *settings = market->resource->settings;
    if (market->free_nodes < settings->least_nodes)
        return settings->most_nodes;
    int64_t nodes = MIN(market->free_nodes, settings->most_nodes);
    EACH_PROSPECT(prospect, market)
        if (prospect->need->count > 0)
            nodes = MAX(nodes, prospect->nodes);
    return nodes;
}

/* NULL if nobody needs one. */
static struct worker *ask_for_one(struct market *market)
{
    const struct resource_settings *settings = market->resource->settings;
    OWNED(block) *block = imagine(market, nodes_to_try(market),
                                  deadline_after(market->view, most_lifetime_ms(settings)));
    offer_prospects(market, block);
    bool is_for_boost = market->standing < market->least_standing;
    if (block->jobs == 0 && !is_for_boost)
        return NULL;

    struct worker *worker = books_add(market->books, settings->name, NULL);
    worker->nodes = MAX(block->nodes_used, settings->least_nodes);
    worker->lifetime_ms =
        MAX(block->longest_ms ? block->longest_ms + WORKER_OVERHEAD_MS : 0, settings->lifetime_ms);
    worker->asked_ms = market->view->now_ms;
    worker->is_kept = is_for_boost;
    market->standing++;
    market->coming++;
    market->free_nodes -= worker->nodes;
    return worker;
}

static bool may_ask(const struct market *market)
{
    return market->standing + market->leaving < market->most_standing &&
           market->coming < market->resource->settings->most_queued &&
           market->view->now_ms >= resource_resumes_ms(market->resource);
}

/* After a failure, one in each round finds out whether the resource has recovered. */
static void ask_for_more(struct market *market, GPtrArray *asked)
{
    for (struct worker *worker; may_ask(market) && (worker = ask_for_one(market));) {
        g_ptr_array_add(asked, worker);
        if (market->resource->failures > 0)
            return;
    }
}

static void trade(struct market *market, GPtrArray *asked)
{
    if (!market->resource->has_reported)
        return;
    count_workers(market);
    dismiss_surplus(market);
    count_workers(market);
    ask_for_more(market, asked);
}

void supply_demand(struct books *books, const struct view *view, GPtrArray *asked)
{
    demand_sort(view->demand);
    g_autoptr(GArray) markets = g_array_new(false, false, sizeof(struct market));
    g_array_set_clear_func(markets, market_close);
    for (guint i = 0; i < books->resources->len; i++) {
        struct market market = market_open(books, view, books->resources->pdata[i]);
        g_array_append_val(markets, market);
    }
    struct market *all = (struct market *)markets->data;
    fill_live_workers(books, view);
    for (guint i = 0; i < markets->len; i++)
        fill_coming_workers(&all[i], WORKER_STARTING, WORKER_STARTING);
    for (guint i = 0; i < markets->len; i++)
        fill_coming_workers(&all[i], WORKER_ASKED, WORKER_QUEUED);
    for (guint i = 0; i < markets->len; i++)
        trade(&all[i], asked);
    for (guint i = 0; i < markets->len; i++)
        all[i].resource->unserved_jobs = count_jobs(&all[i]);
}
