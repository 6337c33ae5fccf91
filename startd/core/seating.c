#include "startd/core/seating.h"

#include <inttypes.h>

#include "classad/eval.h"
#include "common/config/text.h"

struct seat {
    struct processor first;
    GString *numbers; /* of all its processors */
    char *escorted;   /* the id of the GPU for whose job it is meant, or NULL */
    const void *holder;
};

struct seating {
    GArray *seats;
    GHashTable *nodes_of_gpus; /* by id, where that is known: the NUMA node plus 1 */
};

#define EACH_SEAT(seat, seating)                                                                   \
    for (struct seat * (seat) = (struct seat *)(seating)->seats->data;                             \
         (seat) < (struct seat *)(seating)->seats->data + (seating)->seats->len; (seat)++)

static void seat_clear(void *element)
{
    struct seat *seat = element;
    g_string_free(seat->numbers, true);
    g_free(seat->escorted);
}

static void add_seats(GArray *seats, const GArray *processors, bool by_core)
{
    for (guint i = 0; i < processors->len; i++) {
        struct processor processor = g_array_index(processors, struct processor, i);
        struct seat *last = seats->len ? &g_array_index(seats, struct seat, seats->len - 1) : NULL;
        if (by_core && last && last->first.core == processor.core) {
            g_string_append_printf(last->numbers, ",%u", processor.number);
            continue;
        }
        struct seat seat = {processor, .numbers = g_string_new(NULL)};
        g_string_printf(seat.numbers, "%u", processor.number);
        g_array_append_val(seats, seat);
    }
}

/* The first cache of its NUMA node that no other GPU has. */
static void add_escort(struct seating *seating, const char *id, int32_t numa_node)
{
    const struct seat *lead = NULL;
    EACH_SEAT(seat, seating) {
        if (!lead && !seat->escorted && (numa_node < 0 || seat->first.numa_node == numa_node))
            lead = seat;
        if (lead && !seat->escorted && seat->first.cache == lead->first.cache)
            seat->escorted = g_strdup(id);
    }
    if (numa_node >= 0)
        g_hash_table_insert(seating->nodes_of_gpus, g_strdup(id), GINT_TO_POINTER(numa_node + 1));
}

bool seating_create(const struct startd_setup *setup, const struct stock *stock,
                    struct seating **seating, struct error *err)
{
    const struct named_text *knob = &setup->settings->startd.affinity;
    const GArray *processors = setup->machine.processors;
    int64_t offered = stock->total[RESOURCE_CPUS];
    bool is_wanted = stock->gpus->len > 0;
    if (knob->text && !text_boolean(knob->text, &is_wanted))
        return error_at(err, knob->origin, "%s: \"%.80s\" is not true or false", knob->knob,
                        knob->text);
    if (is_wanted && processors && offered > processors->len)
        note(&setup->notes, LOG_LEVEL_WARNING,
             "jobs are not pinned, since %" PRId64 " cores are offered and there are %u", offered,
             processors->len);
    if (!is_wanted || !processors || offered > processors->len)
        return true;

    struct seating *self = *seating = g_new(struct seating, 1);
    *self = (struct seating){g_array_new(false, false, sizeof(struct seat)),
                             g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    g_array_set_clear_func(self->seats, seat_clear);
    add_seats(self->seats, processors, true);
    if (self->seats->len < offered)
        add_seats(g_array_set_size(self->seats, 0), processors, false);
    for (guint i = 0; i < stock->gpus->len; i++) {
        int64_t numa_node = classad_integer_of(stock->gpus->pdata[i], "NumaNode", -1);
        add_escort(self, stock->ids[RESOURCE_GPUS][i], (int32_t)CLAMP(numa_node, -1, INT16_MAX));
    }
    return true;
}

void seating_destroy(struct seating *seating)
{
    if (!seating)
        return;
    g_array_unref(seating->seats);
    g_hash_table_unref(seating->nodes_of_gpus);
    g_free(seating);
}

int64_t seating_free_in(const struct seating *seating, int32_t numa_node)
{
    if (!seating)
        return INT64_MAX;
    int64_t count = 0;
    EACH_SEAT(seat, seating)
        count += !seat->holder && seat->first.numa_node == numa_node;
    return count;
}

/* Choosing. The keys are compared in order, and less is better. */

enum {
    KEY_FAR,       /* from the party's GPUs */
    KEY_ESCORT,    /* 0 for one of its own GPUs, 2 for another's */
    KEY_NODE_SIZE, /* its NUMA node is the fullest that will do, or else the emptiest */
    KEY_NODE,
    KEY_SHARED, /* another job has a thread of its core */
    KEY_PLACE,
    KEY_COUNT,
};

struct bid {
    int64_t keys[KEY_COUNT];
    struct seat *seat;
};

static int compare_bids(gconstpointer left, gconstpointer right)
{
    const struct bid *a = left, *b = right;
    for (int key = 0; key < KEY_COUNT; key++)
        if (a->keys[key] != b->keys[key])
            return a->keys[key] < b->keys[key] ? -1 : 1;
    return 0;
}

static bool is_near(const struct seating *seating, const struct party *party, int32_t numa_node)
{
    for (char **id = party->gpus; *id; id++)
        if (GPOINTER_TO_INT(g_hash_table_lookup(seating->nodes_of_gpus, *id)) == numa_node + 1)
            return true;
    return false;
}

static int64_t escort_key(const struct party *party, const struct seat *seat)
{
    if (!seat->escorted)
        return 1;
    return g_strv_contains((const char *const *)party->gpus, seat->escorted) ? 0 : 2;
}

static int64_t node_size_key(const struct seating *seating, const struct party *party,
                             int32_t numa_node)
{
    int64_t room = 0;
    EACH_SEAT(seat, seating)
        room += !seat->holder && seat->first.numa_node == numa_node && escort_key(party, seat) < 2;
    return room >= party->cores ? room : INT32_MAX - room;
}

/* A core's threads are neighbours. */
static bool is_shared(const struct seating *seating, const struct seat *seat)
{
    const struct seat *all = (const struct seat *)seating->seats->data, *other = seat;
    while (other > all && other[-1].first.core == seat->first.core)
        other--;
    for (; other < all + seating->seats->len && other->first.core == seat->first.core; other++)
        if (other->holder)
            return true;
    return false;
}

static GArray *bids_for(const struct seating *seating, const struct party *party)
{
    GArray *bids = g_array_new(false, false, sizeof(struct bid));
    struct bid bid = {.keys[KEY_NODE] = INT64_MIN};
    EACH_SEAT(seat, seating) {
        int32_t numa_node = seat->first.numa_node;
        if (seat->holder)
            continue;
        if (bid.keys[KEY_NODE] != numa_node) {
            bid.keys[KEY_NODE] = numa_node;
            bid.keys[KEY_FAR] = !is_near(seating, party, numa_node);
            bid.keys[KEY_NODE_SIZE] = node_size_key(seating, party, numa_node);
        }
        bid.keys[KEY_ESCORT] = escort_key(party, seat);
        bid.keys[KEY_SHARED] = is_shared(seating, seat);
        bid.keys[KEY_PLACE] = bids->len;
        bid.seat = seat;
        g_array_append_val(bids, bid);
    }
    g_array_sort(bids, compare_bids);
    return bids;
}

static void list_seats(const struct seating *seating, const void *holder, struct classad *identity,
                       const char *attribute)
{
    g_autoptr(GString) list = g_string_new(NULL);
    EACH_SEAT(seat, seating)
        if (seat->holder == holder)
            g_string_append_printf(list, "%s%s", list->len ? "," : "", seat->numbers->str);
    if (list->len > 0)
        classad_set_string(identity, attribute, list->str);
}

/* The spare seats are those that come next after the job's first, which is beside its GPU. */
void seating_seat(struct seating *seating, const struct party *party, struct classad *identity)
{
    g_autoptr(GArray) bids = bids_for(seating, party);
    g_array_set_size(bids, (guint)MIN(party->cores, bids->len));
    const char spare = 0;
    for (guint i = 0; i < bids->len; i++)
        g_array_index(bids, struct bid, i).seat->holder =
            i > 0 && i <= party->spare ? (const void *)&spare : party->holder;
    list_seats(seating, party->holder, identity, "AssignedCpus");
    list_seats(seating, &spare, identity, "SpareCpuIds");
    for (guint i = 0; i < bids->len; i++)
        g_array_index(bids, struct bid, i).seat->holder = party->holder;
}

void seating_restore(struct seating *seating, const void *holder, const struct classad *identity)
{
    if (!seating)
        return;
    g_autofree char *all =
        g_strdup_printf(",%s,%s,", classad_string_of(identity, "AssignedCpus", ""),
                        classad_string_of(identity, "SpareCpuIds", ""));
    EACH_SEAT(seat, seating) {
        g_autofree char *own = g_strdup_printf(",%u,", seat->first.number);
        if (!seat->holder && strstr(all, own))
            seat->holder = holder;
    }
}

void seating_release(struct seating *seating, const void *holder)
{
    if (!seating)
        return;
    EACH_SEAT(seat, seating)
        if (seat->holder == holder)
            seat->holder = NULL;
}
