#include "tools/bundle/metaq/lane.h"

#include "common/instant.h"

static void mend(struct lane *lane, size_t node)
{
    lane->shortest_ms[node] = MIN(lane->shortest_ms[2 * node], lane->shortest_ms[2 * node + 1]);
}

static void set_leaf(struct lane *lane, size_t place)
{
    const struct candidate *candidate = place < lane->count ? lane->candidates[place] : NULL;
    lane->shortest_ms[lane->capacity + place] = candidate ? candidate->need.time_ms : NEVER;
}

static void resize(struct lane *lane, size_t capacity)
{
    lane->capacity = capacity;
    lane->candidates = g_renew(struct candidate *, lane->candidates, capacity);
    lane->shortest_ms = g_renew(int64_t, lane->shortest_ms, 2 * capacity);
    for (size_t place = 0; place < capacity; place++)
        set_leaf(lane, place);
    for (size_t node = capacity - 1; node > 0; node--)
        mend(lane, node);
}

static void put(struct lane *lane, size_t place, struct candidate *candidate)
{
    lane->candidates[place] = candidate;
    set_leaf(lane, place);
    for (size_t node = (lane->capacity + place) / 2; node > 0; node /= 2)
        mend(lane, node);
}

struct lane *lane_create(struct size size, bool is_timed)
{
    struct lane *lane = g_new(struct lane, 1);
    *lane = (struct lane){.size = size, .is_timed = is_timed};
    resize(lane, 1);
    return lane;
}

void lane_destroy(struct lane *lane)
{
    for (size_t place = 0; place < lane->count; place++)
        if (lane->candidates[place])
            lane->candidates[place]->lane = NULL;
    g_free(lane->candidates);
    g_free(lane->shortest_ms);
    g_free(lane);
}

void lane_append(struct lane *lane, struct candidate *candidate)
{
    if (lane->count == lane->capacity)
        resize(lane, 2 * lane->capacity);
    candidate->lane = lane;
    candidate->place = lane->count++;
    put(lane, candidate->place, candidate);
}

void lane_remove(struct candidate *candidate)
{
    put(candidate->lane, candidate->place, NULL);
    candidate->lane = NULL;
}

struct candidate *lane_first(const struct lane *lane, int64_t longest_ms)
{
    longest_ms = MIN(longest_ms, NEVER - 1);
    if (lane->shortest_ms[1] > longest_ms)
        return NULL;
    size_t node = 1;
    while (node < lane->capacity)
        node = 2 * node + (lane->shortest_ms[2 * node] > longest_ms);
    return lane->candidates[node - lane->capacity];
}
