#include "tools/feed/pool_sizes.h"

#include "classad/eval.h"
#include "common/slot_ad.h"

struct pool_sizes {
    struct resource_kinds *kinds;
    GArray *rooms; /* struct room: the slots when empty, less those that fit in an earlier one */
};

static bool has_room(const struct pool_sizes *sizes, const struct shape *shape)
{
    for (size_t i = 0; i < sizes->rooms->len; i++)
        if (shape_fits(shape, &g_array_index(sizes->rooms, struct room, i), 0))
            return true;
    return false;
}

static bool add_slot(void *arg, const struct classad *slot)
{
    struct pool_sizes *sizes = arg;
    const struct resource_kinds *kinds = sizes->kinds;
    struct error too_many; /* A kind that is left out rules out no job. */
    slot_ad_learn_kinds(slot, sizes->kinds, &too_many);
    struct room room = {slot_ad_resources(slot, kinds), NEVER};
    for (int i = 0; i < kinds->count; i++)
        room.free.amount[i] =
            classad_integer_of(slot, kinds->kind[i].total_slot, room.free.amount[i]);
    if (!has_room(sizes, &(struct shape){.per_node = room.free, .nodes = 1}))
        g_array_append_val(sizes->rooms, room);
    return true;
}

struct pool_sizes *pool_sizes_survey(struct session *session, struct error *err)
{
    AUTO_MESSAGE request = query_create(QUERY_SLOTS, "");
    if (!selection_require(&request.query.selection, session->context, "DynamicSlot =!= true", err))
        return NULL;
    struct pool_sizes *sizes = g_new(struct pool_sizes, 1);
    sizes->kinds = resource_kinds_create();
    sizes->rooms = g_array_new(false, false, sizeof(struct room));
    if (session_each(session, &request, add_slot, sizes, err))
        return sizes;
    pool_sizes_destroy(sizes);
    return NULL;
}

void pool_sizes_destroy(struct pool_sizes *sizes)
{
    if (!sizes)
        return;
    resource_kinds_destroy(sizes->kinds);
    g_array_unref(sizes->rooms);
    g_free(sizes);
}

bool pool_sizes_rule_out(const struct pool_sizes *sizes, const struct classad *job)
{
    struct shape shape;
    return sizes->rooms->len > 0 && shape_of_job(job, NULL, sizes->kinds, 0, &shape, NULL) &&
           !has_room(sizes, &shape);
}
