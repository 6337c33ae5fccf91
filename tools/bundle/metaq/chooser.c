#include "tools/bundle/metaq/chooser.h"

#include "common/shape.h"
#include "tools/bundle/metaq/lane.h"

enum {
    NO_TIME = -1 /* shorter than any task */
};

struct folder {
    bool is_open;
    bool is_entered; /* its threshold was met, and tasks have been starting ever since */
    struct need threshold;
    GPtrArray *lanes;
};

struct chooser {
    struct chooser_rules rules;
    struct size free;
    struct folder *folders;
    GSequence *tenants; /* by when they should end */
    struct candidate *owed;
    uint64_t turns;
};

/* When the owed task can start, and what it then leaves for others. */
struct reservation {
    int64_t at_ms;
    struct size spare;
};

struct search {
    const struct chooser *chooser;
    int64_t now_ms;
    struct reservation reservation;
};

/* The most time that a task of the lane may need, or NO_TIME. */
typedef int64_t time_limit(const struct search *search, const struct folder *folder,
                           const struct lane *lane);

/* The allocation is one slot, whose processors are whole nodes. */
static struct resources resources_of(struct size size)
{
    return (struct resources){
        .amount = {[RESOURCE_CPUS] = size.nodes, [RESOURCE_GPUS] = size.gpus}};
}

static bool fits(struct need need, struct size room, int64_t now_ms, int64_t deadline_ms)
{
    struct shape shape = {
        .per_node = resources_of(need.size), .nodes = 1, .duration_ms = need.time_ms};
    return shape_fits(
        &shape, &(struct room){.free = resources_of(room), .deadline_ms = deadline_ms}, now_ms);
}

static bool is_within(struct size size, struct size room)
{
    return fits((struct need){.size = size}, room, 0, NEVER);
}

static struct size plus(struct size size, int64_t sign, struct size other)
{
    return (struct size){size.nodes + sign * other.nodes, size.gpus + sign * other.gpus};
}

static struct need greater_of(struct need a, struct need b)
{
    return (struct need){{MAX(a.size.nodes, b.size.nodes), MAX(a.size.gpus, b.size.gpus)},
                         MAX(a.time_ms, b.time_ms)};
}

/* What must be free for a task of the folder to start. */
static struct need entry_need(const struct folder *folder, struct need need)
{
    return folder->is_entered ? need : greater_of(need, folder->threshold);
}

static bool fits_now(const struct chooser *chooser, struct need need, int64_t now_ms)
{
    return fits(need, chooser->free, now_ms, chooser->rules.deadline_ms);
}

static bool is_wanted(const struct chooser *chooser, struct size size)
{
    return is_within(chooser->rules.least, size) && is_within(size, chooser->rules.most);
}

struct chooser *chooser_create(struct chooser_rules rules)
{
    struct chooser *chooser = g_new(struct chooser, 1);
    *chooser = (struct chooser){
        .rules = rules,
        .free = rules.total,
        .folders = g_new0(struct folder, rules.folder_count),
        .tenants = g_sequence_new(NULL),
    };
    for (size_t i = 0; i < rules.folder_count; i++)
        chooser->folders[i].lanes = g_ptr_array_new_with_free_func((GDestroyNotify)lane_destroy);
    return chooser;
}

void chooser_destroy(struct chooser *chooser)
{
    if (!chooser)
        return;
    for (size_t i = 0; i < chooser->rules.folder_count; i++)
        g_ptr_array_unref(chooser->folders[i].lanes);
    g_free(chooser->folders);
    g_sequence_free(chooser->tenants);
    g_free(chooser);
}

void chooser_open(struct chooser *chooser, size_t folder, bool is_open)
{
    chooser->folders[folder].is_open = is_open;
}

void chooser_set_threshold(struct chooser *chooser, size_t folder, struct need threshold)
{
    chooser->folders[folder].threshold = threshold;
}

static struct lane *lane_for(GPtrArray *lanes, struct need need)
{
    for (guint i = 0; i < lanes->len; i++) {
        struct lane *lane = lanes->pdata[i];
        if (lane->size.nodes == need.size.nodes && lane->size.gpus == need.size.gpus &&
            lane->is_timed == (need.time_ms > 0))
            return lane;
    }
    g_ptr_array_add(lanes, lane_create(need.size, need.time_ms > 0));
    return lanes->pdata[lanes->len - 1];
}

void chooser_offer(struct chooser *chooser, struct candidate *candidate)
{
    candidate->turn = ++chooser->turns;
    lane_append(lane_for(chooser->folders[candidate->folder].lanes, candidate->need), candidate);
}

void chooser_withdraw(struct chooser *chooser, struct candidate *candidate)
{
    if (candidate->lane)
        lane_remove(candidate);
    if (chooser->owed == candidate)
        chooser->owed = NULL;
}

void chooser_clear(struct chooser *chooser, size_t folder)
{
    g_ptr_array_set_size(chooser->folders[folder].lanes, 0);
}

enum task_obstacle chooser_obstacle(const struct chooser *chooser, size_t folder, struct need need,
                                    int64_t now_ms)
{
    const struct chooser_rules *rules = &chooser->rules;
    need = greater_of(need, chooser->folders[folder].threshold);
    if (!is_within(need.size, rules->total))
        return TASK_TOO_LARGE;
    return fits(need, rules->total, now_ms, rules->deadline_ms) ? TASK_NOT_REACHED : TASK_TOO_LONG;
}

static struct candidate *find_first(const struct search *search, time_limit *limit)
{
    struct candidate *first = NULL;
    for (size_t i = 0; i < search->chooser->rules.folder_count && !first; i++) {
        const struct folder *folder = &search->chooser->folders[i];
        for (guint j = 0; folder->is_open && j < folder->lanes->len; j++) {
            const struct lane *lane = folder->lanes->pdata[j];
            struct candidate *found = lane_first(lane, limit(search, folder, lane));
            if (found && (!first || found->turn < first->turn))
                first = found;
        }
    }
    return first;
}

/* The time that is left, if the lane's tasks could have `room` now. */
static int64_t limit_in(const struct search *search, const struct folder *folder,
                        const struct lane *lane, struct size room)
{
    int64_t deadline_ms = search->chooser->rules.deadline_ms;
    struct need need = entry_need(folder, (struct need){.size = lane->size});
    return fits(need, room, search->now_ms, deadline_ms) ? deadline_ms - search->now_ms : NO_TIME;
}

static int64_t limit_to_wait(const struct search *search, const struct folder *folder,
                             const struct lane *lane)
{
    const struct chooser *chooser = search->chooser;
    return is_wanted(chooser, lane->size) ? limit_in(search, folder, lane, chooser->rules.total)
                                          : NO_TIME;
}

static int64_t limit_to_backfill(const struct search *search, const struct folder *folder,
                                 const struct lane *lane)
{
    if (!is_wanted(search->chooser, lane->size))
        return NO_TIME;
    int64_t limit_ms = limit_in(search, folder, lane, search->chooser->free);
    if (is_within(lane->size, search->reservation.spare))
        return limit_ms;
    return lane->is_timed ? MIN(limit_ms, search->reservation.at_ms - search->now_ms) : NO_TIME;
}

static int64_t limit_if_unwanted(const struct search *search, const struct folder *folder,
                                 const struct lane *lane)
{
    const struct chooser *chooser = search->chooser;
    return is_wanted(chooser, lane->size) ? NO_TIME : limit_in(search, folder, lane, chooser->free);
}

static int64_t expected_end_ms(const struct tenant *tenant)
{
    return tenant->need.time_ms > 0 ? tenant->start_ms + tenant->need.time_ms : NEVER;
}

/* A task that overruns its time may end at any moment, so nothing is backfilled on its account.
 * Otherwise tasks that all understate their times could keep the room among themselves for ever. */
static struct reservation reserve(const struct chooser *chooser, struct need need, int64_t now_ms)
{
    struct size room = chooser->free;
    int64_t at_ms = now_ms;
    GSequenceIter *next = g_sequence_get_begin_iter(chooser->tenants);
    for (; !g_sequence_iter_is_end(next); next = g_sequence_iter_next(next)) {
        const struct tenant *tenant = g_sequence_get(next);
        if (is_within(need.size, room) && (at_ms == NEVER || expected_end_ms(tenant) > at_ms))
            break;
        at_ms = MAX(at_ms, expected_end_ms(tenant));
        room = plus(room, +1, tenant->need.size);
    }
    /* Tasks that give no time end in no known order, so none can be counted on to leave room. */
    struct size spare = plus(room, -1, need.size);
    if (at_ms == NEVER) {
        struct size beside = plus(chooser->free, -1, need.size);
        spare.nodes = need.size.nodes ? MAX(beside.nodes, 0) : spare.nodes;
        spare.gpus = need.size.gpus ? MAX(beside.gpus, 0) : spare.gpus;
    }
    return (struct reservation){MIN(at_ms, chooser->rules.deadline_ms - need.time_ms), spare};
}

/* Newcomers that sort before the task that is owed do not displace it; a more urgent folder does.
 */
static struct candidate *first_in_line(const struct search *search)
{
    const struct chooser *chooser = search->chooser;
    struct candidate *first = find_first(search, limit_to_wait), *owed = chooser->owed;
    bool is_still_owed =
        owed && chooser->folders[owed->folder].is_open &&
        (!first || first->folder >= owed->folder) &&
        chooser_obstacle(chooser, owed->folder, owed->need, search->now_ms) == TASK_NOT_REACHED;
    return is_still_owed ? owed : first;
}

static struct candidate *choose(struct chooser *chooser, int64_t now_ms)
{
    struct search search = {.chooser = chooser, .now_ms = now_ms};
    struct candidate *first = first_in_line(&search);
    if (!first)
        return chooser->owed = NULL;
    struct need need = entry_need(&chooser->folders[first->folder], first->need);
    if (fits_now(chooser, need, now_ms))
        return first;
    chooser->owed = first;
    search.reservation = reserve(chooser, need, now_ms);
    return find_first(&search, limit_to_backfill);
}

struct candidate *chooser_next(struct chooser *chooser, int64_t now_ms)
{
    struct candidate *next = chooser_is_saturated(chooser) ? NULL : choose(chooser, now_ms);
    if (next)
        chooser->folders[next->folder].is_entered = true;
    for (size_t i = 0; !next && i < chooser->rules.folder_count; i++)
        chooser->folders[i].is_entered = false;
    return next;
}

const struct candidate *chooser_owed(const struct chooser *chooser)
{
    return chooser->owed;
}

static int compare_ends(const void *a, const void *b, UNUSED void *arg)
{
    return (expected_end_ms(a) > expected_end_ms(b)) - (expected_end_ms(a) < expected_end_ms(b));
}

void chooser_start(struct chooser *chooser, struct tenant *tenant)
{
    chooser->free = plus(chooser->free, -1, tenant->need.size);
    tenant->place = g_sequence_insert_sorted(chooser->tenants, tenant, compare_ends, NULL);
}

void chooser_end(struct chooser *chooser, struct tenant *tenant)
{
    chooser->free = plus(chooser->free, +1, tenant->need.size);
    g_sequence_remove(g_steal_pointer(&tenant->place));
}

bool chooser_is_saturated(const struct chooser *chooser)
{
    return g_sequence_get_length(chooser->tenants) >= chooser->rules.most_running;
}

bool chooser_relax(struct chooser *chooser, int64_t now_ms)
{
    struct search search = {.chooser = chooser, .now_ms = now_ms};
    if (chooser_is_saturated(chooser) || !find_first(&search, limit_if_unwanted))
        return false;
    struct chooser_rules *rules = &chooser->rules;
    rules->least = (struct size){rules->least.nodes / 2, rules->least.gpus / 2};
    rules->most.nodes = MIN(MAX(2 * rules->most.nodes, 1), rules->total.nodes);
    rules->most.gpus = MIN(MAX(2 * rules->most.gpus, 1), rules->total.gpus);
    return true;
}
