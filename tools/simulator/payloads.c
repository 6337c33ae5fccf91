#include "tools/simulator/payloads.h"

#include <inttypes.h>
#include <math.h>

#include "classad/eval.h"

enum {
    KIB = 1024,
    MERGE_S = 60,
};

struct payload {
    const struct task_spec *spec;
    struct claim_id id;
    enum task_role role;
    int64_t job_serial;
    int64_t cores;
    int64_t events; /* that it was made for */
    bool draws_ranges;
    GArray *in_hand;
    int64_t requests;
    bool must_stop;
    int64_t due_ms;
};

static int64_t after(int64_t now_ms, double seconds)
{
    return now_ms + (int64_t)fmin(fmax(ceil(seconds), 1), INT32_MAX) * MS_PER_S;
}

static const struct task_spec *spec_of(const struct simulation_setup *setup,
                                       const struct classad *job)
{
    for (size_t i = 0; i < setup->task_count; i++)
        if (setup->tasks[i].id == classad_integer_of(job, "TaskId", 0))
            return setup->tasks[i].spec;
    return NULL;
}

struct payload *payload_create(const struct simulation_setup *setup,
                               const struct claim_message *claim, int64_t now_ms)
{
    const struct task_spec *spec = spec_of(setup, claim->job);
    if (!spec)
        return NULL;
    struct payload *payload = g_new(struct payload, 1);
    *payload = (struct payload){
        spec,
        claim->id,
        task_role_of(claim->job),
        classad_integer_of(claim->job, "TaskSerial", 0),
        claim->portion.amount[RESOURCE_CPUS],
        classad_integer_of(claim->job, "TaskEvents", 0),
        classad_boolean_of(claim->job, "TaskDrawsRanges", false),
        .in_hand = range_array_create(),
    };
    double work_s = (double)payload->events * spec->event_s / (double)payload->cores;
    payload->due_ms = after(now_ms, payload->role == AS_MERGE  ? MERGE_S
                                    : payload->role > AS_MERGE ? 0
                                                               : spec->base_s + work_s);
    return payload;
}

void payload_destroy(struct payload *payload)
{
    if (payload)
        g_array_unref(payload->in_hand);
    g_free(payload);
}

int64_t payload_due_ms(const struct payload *payload)
{
    return payload->due_ms;
}

static void add_result(const struct payload *payload, struct range range, int64_t events,
                       GArray *results)
{
    struct result result = {RESULT_DONE, range.first, range.count,
                            .outputs = output_array_create()};
    guint streams = MAX(g_strv_length(payload->spec->outputs), payload->spec->range_events > 0);
    for (guint stream = 0; stream < streams; stream++) {
        struct task_output output = {
            g_strdup_printf("%s.%" PRId64 ".%" PRId64 ".%u", payload->spec->name,
                            payload->job_serial, range.first, stream),
            (int64_t)fmin((double)events * payload->spec->event_output_kb * KIB / streams,
                          DATA_NUMBER_LIMIT),
            (int32_t)stream};
        g_array_append_val(result.outputs, output);
    }
    g_array_append_val(results, result);
}

bool payload_work(struct payload *payload, struct depot *depot, int64_t now_ms)
{
    AUTO_MESSAGE message = {MESSAGE_RANGES,
                            .ranges = ranges_message_create(payload->id, ++payload->requests)};
    bool goes_on = payload->draws_ranges && !payload->must_stop;
    if (!payload->draws_ranges)
        add_result(payload, (struct range){0}, payload->events, message.ranges.results);
    for (guint i = 0; i < payload->in_hand->len; i++) {
        struct range range = g_array_index(payload->in_hand, struct range, i);
        add_result(payload, range, range.count, message.ranges.results);
    }
    g_array_set_size(payload->in_hand, 0);
    message.ranges.wanted = goes_on ? MIN(payload->cores, RANGES_LIMIT) : 0;
    payload->due_ms = NEVER;
    depot_hear_pilot(depot, &message.ranges, now_ms);
    return goes_on;
}

void payload_hear(struct payload *payload, struct ranges_message *answer, int64_t now_ms)
{
    const struct task_spec *spec = payload->spec;
    bool is_late = now_ms >= answer->stop_by_ms;
    if (!is_late)
        array_move(payload->in_hand, answer->ranges, SIZE_MAX);
    if (payload->due_ms == NEVER && payload->in_hand->len > 0)
        payload->due_ms = after(now_ms, (double)spec->range_events * spec->event_s);
    payload->must_stop |= answer->is_exhausted || is_late || payload->due_ms > answer->stop_by_ms;
    if (payload->due_ms == NEVER && (answer->is_exhausted || is_late))
        payload->due_ms = now_ms;
}
