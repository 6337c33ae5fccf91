#include "negotiator/core/drain.h"

#include "classad/eval.h"

bool drain_lends_to(const struct slot *slot, const struct job_class *class, int64_t now_ms)
{
    const struct drain *drain = slot->machine->drain;
    bool has_deadline = drain->deadline_ms != NEVER;
    int64_t duration_ms = class->shape.duration_ms;
    if (has_deadline && duration_ms > 0 && now_ms + duration_ms <= drain->deadline_ms)
        return true;
    double lead_ms = classad_real_of(class->ad, LEAD_TIME_ATTRIBUTE, 0) * MS_PER_S;
    if (drain->closing || (lead_ms > 0 && (double)now_ms + lead_ms >= (double)drain->deadline_ms))
        return false;
    struct classad_env env = {slot->ad, class->ad, whole_seconds(now_ms)};
    return (has_deadline && class->evictable) ||
           (drain->start && classad_is_true(classad_eval(drain->start, env)));
}

void drain_describe(const struct drain *drain, struct classad *ad)
{
    classad_set_boolean(ad, "Draining", true);
    classad_set_string(ad, "DrainReason", drain->reason);
    classad_set_integer(ad, "LastDrainStartTime", whole_seconds(drain->since_ms));
    if (drain->deadline_ms != NEVER)
        classad_set_integer(ad, "DrainDeadline", whole_seconds(drain->deadline_ms));
}
