#include "startd/ranges/depot.h"

/* What a user's process says goes out on the machine's own connection, and must never break that.
 */
enum {
    BATCH_BYTES = 1 << 20,
    BACKLOG_BYTES = 8 << 20,
    ITEM_BYTES = 64,
};

/* A stock that lasts less than the first is doubled, and one that outlasts the second is halved. */
enum {
    QUICK_MS = 1000,
    SLOW_MS = 60000,
};

/* For one claim. */
struct bin {
    struct claim_id id;
    int64_t wanted; /* by the pilot, now */
    GArray *stock;
    int64_t target;
    int64_t filled_ms;
    bool is_exhausted;
    int64_t stop_by_ms;

    GArray *gathered;
    size_t gathered_bytes;
    int64_t gathered_serial;
    int64_t report_ms; /* when those are to go, or NEVER */
    GArray *sent;      /* in the open request; NULL without one */
    int64_t safe_serial;
};

struct depot {
    int64_t report_interval_ms;
    GTree *bins;
    GArray *outbox;
    bool is_connected;
    int64_t due_ms; /* no bin is due before this */
};

static int compare_claims(const void *left, const void *right, UNUSED void *arg)
{
    const struct claim_id *a = left, *b = right;
    int order = job_id_compare(a->job, b->job);
    return order ? order : (a->attempt > b->attempt) - (a->attempt < b->attempt);
}

static void bin_destroy(void *doomed)
{
    struct bin *bin = doomed;
    g_array_unref(bin->stock);
    g_array_unref(bin->gathered);
    g_clear_pointer(&bin->sent, g_array_unref);
    g_free(bin);
}

static void letter_clear(void *letter)
{
    message_clear(&((struct depot_letter *)letter)->message);
}

struct depot *depot_create(int64_t report_interval_ms)
{
    struct depot *depot = g_new(struct depot, 1);
    *depot =
        (struct depot){report_interval_ms, g_tree_new_full(compare_claims, NULL, NULL, bin_destroy),
                       g_array_new(false, false, sizeof(struct depot_letter)), .due_ms = NEVER};
    g_array_set_clear_func(depot->outbox, letter_clear);
    return depot;
}

void depot_destroy(struct depot *depot)
{
    if (!depot)
        return;
    g_tree_unref(depot->bins);
    g_array_unref(depot->outbox);
    g_free(depot);
}

void depot_set_interval(struct depot *depot, int64_t report_interval_ms)
{
    depot->report_interval_ms = report_interval_ms;
}

GArray *depot_outbox(struct depot *depot)
{
    return depot->outbox;
}

int64_t depot_due_ms(const struct depot *depot)
{
    return depot->due_ms;
}

static void post(struct depot *depot, bool is_for_pilot, struct ranges_message ranges)
{
    struct depot_letter letter = {is_for_pilot, {MESSAGE_RANGES, .ranges = ranges}};
    g_array_append_val(depot->outbox, letter);
}

static size_t bytes_of(const struct result *result)
{
    size_t bytes = ITEM_BYTES + (result->complaint ? strlen(result->complaint) : 0);
    for (guint i = 0; result->outputs && i < result->outputs->len; i++)
        bytes += ITEM_BYTES + strlen(g_array_index(result->outputs, struct task_output, i).name);
    return bytes;
}

static size_t bytes_of_all(const GArray *results)
{
    size_t bytes = 0;
    for (guint i = 0; i < results->len; i++)
        bytes += bytes_of(&g_array_index(results, struct result, i));
    return bytes;
}

/* To the negotiator */

static GArray *take_batch(struct bin *bin)
{
    guint count = 0;
    size_t bytes = 0;
    while (count < MIN(bin->gathered->len, RANGES_LIMIT) && bytes < BATCH_BYTES)
        bytes += bytes_of(&g_array_index(bin->gathered, struct result, count++));
    GArray *batch = result_array_create();
    array_move(batch, bin->gathered, count);
    bin->gathered_bytes -= MIN(bytes, bin->gathered_bytes);
    return batch;
}

static int64_t shortfall(const struct bin *bin)
{
    int64_t stock = bin->stock->len;
    bool is_low = bin->wanted > 0 || 2 * stock < bin->target;
    return bin->is_exhausted || !is_low ? 0 : MIN(bin->wanted + bin->target - stock, RANGES_LIMIT);
}

static void ask_if_due(struct depot *depot, struct bin *bin, int64_t now_ms)
{
    if (bin->sent || !depot->is_connected)
        return;
    if (shortfall(bin) == 0 && now_ms < bin->report_ms) {
        depot->due_ms = MIN(depot->due_ms, bin->report_ms);
        return;
    }
    bin->sent = take_batch(bin);
    bool is_all = bin->gathered->len == 0;
    bin->report_ms = is_all ? NEVER : now_ms;
    struct ranges_message request =
        ranges_message_create(bin->id, is_all ? bin->gathered_serial : bin->safe_serial);
    request.wanted = shortfall(bin);
    for (guint i = 0; i < bin->sent->len; i++) {
        struct result copy = result_copy(&g_array_index(bin->sent, struct result, i));
        g_array_append_val(request.results, copy);
    }
    post(depot, false, request);
}

void depot_work(struct depot *depot, int64_t now_ms)
{
    depot->due_ms = NEVER;
    for (GTreeNode *node = g_tree_node_first(depot->bins); node; node = g_tree_node_next(node))
        ask_if_due(depot, g_tree_node_value(node), now_ms);
}

void depot_connected(struct depot *depot, int64_t now_ms)
{
    depot_disconnected(depot);
    depot->is_connected = true;
    depot_work(depot, now_ms);
}

void depot_disconnected(struct depot *depot)
{
    depot->is_connected = false;
    for (GTreeNode *node = g_tree_node_first(depot->bins); node; node = g_tree_node_next(node)) {
        struct bin *bin = g_tree_node_value(node);
        if (!bin->sent)
            continue;
        bin->gathered_bytes += bytes_of_all(bin->sent);
        array_move(bin->sent, bin->gathered, SIZE_MAX);
        g_array_unref(bin->gathered);
        bin->gathered = g_steal_pointer(&bin->sent);
        bin->report_ms = 0;
    }
}

void depot_claim_ended(struct depot *depot, struct claim_id id)
{
    struct bin *bin = g_tree_lookup(depot->bins, &id);
    if (!bin)
        return;
    for (guint i = 0; i < bin->stock->len; i++) {
        const struct range *range = &g_array_index(bin->stock, struct range, i);
        struct result untouched = {RESULT_UNTOUCHED, range->first, .count = range->count};
        g_array_append_val(bin->gathered, untouched);
    }
    while (depot->is_connected && bin->gathered->len > 0) {
        struct ranges_message request = ranges_message_create(id, 0);
        g_array_unref(request.results);
        request.results = take_batch(bin);
        post(depot, false, request);
    }
    g_tree_remove(depot->bins, &id);
}

/* To the pilot */

static void serve(struct depot *depot, struct bin *bin, bool has_news)
{
    if (!has_news && (bin->wanted == 0 || (bin->stock->len == 0 && !bin->is_exhausted)))
        return;
    struct ranges_message answer = ranges_message_create(bin->id, bin->safe_serial);
    array_move(answer.ranges, bin->stock, (size_t)MIN(bin->wanted, RANGES_LIMIT));
    bin->wanted -= answer.ranges->len;
    answer.is_exhausted = bin->is_exhausted && bin->stock->len == 0;
    answer.stop_by_ms = bin->stop_by_ms;
    if (answer.is_exhausted)
        bin->wanted = 0;
    post(depot, true, answer);
}

static struct bin *bin_for(struct depot *depot, struct claim_id id, int64_t now_ms)
{
    struct bin *bin = g_tree_lookup(depot->bins, &id);
    if (bin)
        return bin;
    bin = g_new(struct bin, 1);
    *bin = (struct bin){id,
                        .stock = range_array_create(),
                        .filled_ms = now_ms - QUICK_MS,
                        .stop_by_ms = NEVER,
                        .gathered = result_array_create(),
                        .report_ms = NEVER};
    g_tree_insert(depot->bins, &bin->id, bin);
    return bin;
}

/* A result for the whole job is its last, and the pilot waits to hear that it is safe. */
bool depot_hear_pilot(struct depot *depot, struct ranges_message *request, int64_t now_ms)
{
    const GArray *results = request->results;
    size_t bytes = bytes_of_all(results);
    if (request->wanted == 0 && results->len == 0)
        return true;
    struct bin *bin = bin_for(depot, request->id, now_ms);
    if (bytes > BATCH_BYTES || bin->gathered_bytes + bytes > BACKLOG_BYTES)
        return false;
    if (results->len > 0) {
        bool is_last = g_array_index(results, struct result, results->len - 1).count == 0;
        bin->report_ms = MIN(bin->report_ms, now_ms + (is_last ? 0 : depot->report_interval_ms));
        bin->gathered_serial = request->serial;
        bin->gathered_bytes += bytes;
        array_move(bin->gathered, request->results, SIZE_MAX);
    }
    bin->wanted += request->wanted;
    bin->target = MAX(bin->target, MIN(request->wanted, RANGES_LIMIT / 2));
    serve(depot, bin, false);
    ask_if_due(depot, bin, now_ms);
    return true;
}

static void adapt_target(struct bin *bin, int64_t now_ms)
{
    int64_t lasted_ms = now_ms - bin->filled_ms;
    bin->filled_ms = now_ms;
    if (lasted_ms < QUICK_MS)
        bin->target = MIN(2 * bin->target, RANGES_LIMIT / 2);
    else if (lasted_ms > SLOW_MS)
        bin->target = (bin->target + 1) / 2;
}

void depot_hear_negotiator(struct depot *depot, struct ranges_message *answer, int64_t now_ms)
{
    struct bin *bin = g_tree_lookup(depot->bins, &answer->id);
    if (!bin || !bin->sent)
        return;
    if (answer->is_void) {
        struct ranges_message news = ranges_message_create(bin->id, bin->safe_serial);
        news.is_void = news.is_exhausted = true;
        post(depot, true, news);
        g_tree_remove(depot->bins, &answer->id);
        return;
    }
    g_clear_pointer(&bin->sent, g_array_unref);
    if (answer->ranges->len > 0)
        adapt_target(bin, now_ms);
    bool has_news = answer->serial != bin->safe_serial || answer->stop_by_ms != bin->stop_by_ms;
    array_move(bin->stock, answer->ranges, SIZE_MAX);
    bin->is_exhausted |= answer->is_exhausted;
    bin->stop_by_ms = answer->stop_by_ms;
    bin->safe_serial = answer->serial;
    serve(depot, bin, has_news);
    ask_if_due(depot, bin, now_ms);
}

void depot_pilot_left(struct depot *depot, struct claim_id id)
{
    struct bin *bin = g_tree_lookup(depot->bins, &id);
    if (bin)
        bin->wanted = 0;
}
