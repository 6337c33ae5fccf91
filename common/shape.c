#include "common/shape.h"

#include <math.h>

#include "common/nodes.h"

bool shape_request(const struct resource_kinds *kinds, int kind, struct classad_env env,
                   int64_t *amount)
{
    struct classad_value value = classad_eval_attribute(kinds->kind[kind].request, env);
    double number = classad_number_or(value, value.type == CLASSAD_UNDEFINED ? 0 : -1);
    if (!(number >= 0))
        return false;
    *amount = MAX((int64_t)ceil(MIN(number, RESOURCE_AMOUNT_LIMIT)), kind == RESOURCE_CPUS);
    return true;
}

int64_t shape_duration_ms(const struct classad *job)
{
    int64_t duration_s = classad_integer_of(job, SHAPE_DURATION_ATTRIBUTE, 0);
    return CLAMP(duration_s, 0, INT32_MAX) * MS_PER_S;
}

bool shape_of_job(const struct classad *job, const struct classad *slot,
                  const struct resource_kinds *kinds, int64_t now_ms, struct shape *shape,
                  struct error *err)
{
    struct classad_env env = {job, slot, whole_seconds(now_ms)};
    *shape = (struct shape){.nodes = job_node_count(job)};
    if (shape->nodes == 0)
        return err && error_set(err, NODE_COUNT_ATTRIBUTE " is not a whole number from 1 to %d",
                                NODE_LIMIT);
    for (int i = 0; i < kinds->count; i++)
        if (!shape_request(kinds, i, env, &shape->per_node.amount[i]))
            return err && error_set(err, "%s is not a number from zero up", kinds->kind[i].request);
    shape->duration_ms = shape_duration_ms(job);
    return true;
}

bool shape_fits(const struct shape *shape, const struct room *room, int64_t now_ms)
{
    return resources_shortfall(&shape->per_node, &room->free) < 0 &&
           now_ms + shape->duration_ms <= room->deadline_ms;
}
