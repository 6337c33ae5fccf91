/* decode.c: the structs of croft.proto into messages that a core can trust. */
#include <inttypes.h>

#include "classad/eval.h"
#include "classad/files.h"
#include "common/net/codec.h"

/* Of times and measurements, so that a core can add them up. */
#define MEASURE_LIMIT (INT64_C(1) << 50)

/* The schema's numbers are the program's. */
#define SAME_NUMBER(ours, theirs) G_STATIC_ASSERT((int)(ours) == (int)(theirs))
SAME_NUMBER(CLAIM_EXITED, CROFT__ENDED__OUTCOME__EXITED);
SAME_NUMBER(CLAIM_SIGNALLED, CROFT__ENDED__OUTCOME__SIGNALLED);
SAME_NUMBER(CLAIM_EVICTED, CROFT__ENDED__OUTCOME__EVICTED);
SAME_NUMBER(CLAIM_REFUSED, CROFT__ENDED__OUTCOME__REFUSED);
SAME_NUMBER(CLAIM_FAILED, CROFT__ENDED__OUTCOME__FAILED);
SAME_NUMBER(EVICT_REPRIEVE, CROFT__EVICT__MANNER__REPRIEVE);
SAME_NUMBER(EVICT_DRAINING, CROFT__EVICT__MANNER__DRAINING);
SAME_NUMBER(EVICT_RETIRING, CROFT__EVICT__MANNER__RETIRING);
SAME_NUMBER(EVICT_QUICK, CROFT__EVICT__MANNER__QUICK);
SAME_NUMBER(EVICT_FAST, CROFT__EVICT__MANNER__FAST);
SAME_NUMBER(DRAIN_CANCEL, CROFT__DRAIN__SCHEDULE__CANCEL);
SAME_NUMBER(DRAIN_GRACEFUL, CROFT__DRAIN__SCHEDULE__GRACEFUL);
SAME_NUMBER(DRAIN_QUICK, CROFT__DRAIN__SCHEDULE__QUICK);
SAME_NUMBER(DRAIN_FAST, CROFT__DRAIN__SCHEDULE__FAST);
SAME_NUMBER(CALL_ASK, CROFT__CALL__STEP__ASK);
SAME_NUMBER(CALL_RING, CROFT__CALL__STEP__RING);
SAME_NUMBER(CALL_ANSWER, CROFT__CALL__STEP__ANSWER);
SAME_NUMBER(CALL_CONFIRM, CROFT__CALL__STEP__CONFIRM);
SAME_NUMBER(CALL_RINGING, CROFT__CALL__STEP__RINGING);
SAME_NUMBER(CALL_QUEUED, CROFT__CALL__STEP__QUEUED);
SAME_NUMBER(CALL_GO, CROFT__CALL__STEP__GO);
SAME_NUMBER(CALL_BUSY, CROFT__CALL__STEP__BUSY);
SAME_NUMBER(CALL_AWAY, CROFT__CALL__STEP__AWAY);
SAME_NUMBER(CALL_REFUSED, CROFT__CALL__STEP__REFUSED);
SAME_NUMBER(CALL_INPUT, CROFT__CALL__TOPIC__INPUT);
SAME_NUMBER(CALL_OUTPUT, CROFT__CALL__TOPIC__OUTPUT);
SAME_NUMBER(CALL_INTERMEDIATE, CROFT__CALL__TOPIC__INTERMEDIATE);
SAME_NUMBER(CALL_TAIL, CROFT__CALL__TOPIC__TAIL);
SAME_NUMBER(QUERY_JOBS, CROFT__QUERY__SUBJECT__JOBS);
SAME_NUMBER(QUERY_HISTORY, CROFT__QUERY__SUBJECT__HISTORY);
SAME_NUMBER(QUERY_SLOTS, CROFT__QUERY__SUBJECT__SLOTS);
SAME_NUMBER(QUERY_GROUPS, CROFT__QUERY__SUBJECT__GROUPS);
SAME_NUMBER(QUERY_SUBMITTERS, CROFT__QUERY__SUBJECT__SUBMITTERS);
SAME_NUMBER(ADJUST_QUOTA, CROFT__ADJUST__WHAT__QUOTA);
SAME_NUMBER(ADJUST_FRACTION, CROFT__ADJUST__WHAT__FRACTION);
SAME_NUMBER(ADJUST_SURPLUS, CROFT__ADJUST__WHAT__SURPLUS);
SAME_NUMBER(ADJUST_RESTORE_QUOTA, CROFT__ADJUST__WHAT__RESTORE_QUOTA);
SAME_NUMBER(ADJUST_RESTORE_SURPLUS, CROFT__ADJUST__WHAT__RESTORE_SURPLUS);
SAME_NUMBER(ADJUST_RESTORE_BOTH, CROFT__ADJUST__WHAT__RESTORE_BOTH);
SAME_NUMBER(ADJUST_DEMAND, CROFT__ADJUST__WHAT__DEMAND);
SAME_NUMBER(ADJUST_PRIORITY, CROFT__ADJUST__WHAT__PRIORITY);
SAME_NUMBER(ADJUST_FACTOR, CROFT__ADJUST__WHAT__FACTOR);
SAME_NUMBER(ADJUST_RESET_USAGE, CROFT__ADJUST__WHAT__RESET_USAGE);
SAME_NUMBER(ADJUST_DELETE, CROFT__ADJUST__WHAT__DELETE);
SAME_NUMBER(QUERY_PARENT_SLOTS, CROFT__QUERY__SUBJECT__PARENT_SLOTS);
SAME_NUMBER(QUERY_FILES, CROFT__QUERY__SUBJECT__FILES);
SAME_NUMBER(QUERY_DATASETS, CROFT__QUERY__SUBJECT__DATASETS);
SAME_NUMBER(QUERY_PLACES, CROFT__QUERY__SUBJECT__PLACES);
SAME_NUMBER(QUERY_DATASET_FILES, CROFT__QUERY__SUBJECT__DATASET_FILES);
SAME_NUMBER(QUERY_LOCALITY, CROFT__QUERY__SUBJECT__LOCALITY);
SAME_NUMBER(QUERY_WHY_JOBS, CROFT__QUERY__SUBJECT__WHY_JOBS);
SAME_NUMBER(QUERY_WHY_MACHINE, CROFT__QUERY__SUBJECT__WHY_MACHINE);
SAME_NUMBER(QUERY_WHY_RANK, CROFT__QUERY__SUBJECT__WHY_RANK);
SAME_NUMBER(QUERY_USAGE, CROFT__QUERY__SUBJECT__USAGE);
SAME_NUMBER(ACTION_REMOVE, CROFT__ACT__ACTION__REMOVE);
SAME_NUMBER(ACTION_HOLD, CROFT__ACT__ACTION__HOLD);
SAME_NUMBER(ACTION_RELEASE, CROFT__ACT__ACTION__RELEASE);
SAME_NUMBER(ACTION_EDIT, CROFT__ACT__ACTION__EDIT);
SAME_NUMBER(ACTION_SHIFT_PRIORITY, CROFT__ACT__ACTION__SHIFT_PRIORITY);
SAME_NUMBER(ACTION_ABANDON, CROFT__ACT__ACTION__ABANDON);
SAME_NUMBER(TASK_SUBMIT, CROFT__TASK__VERB__SUBMIT);
SAME_NUMBER(TASK_FORGET, CROFT__TASK__VERB__FORGET);
SAME_NUMBER(RESULT_UNTOUCHED, CROFT__RANGES__RESULT__KIND__UNTOUCHED);

static bool in_range(struct decoder *decoder, const char *what, int64_t number, int64_t least,
                     int64_t most)
{
    return (number >= least && number <= most) ||
           error_set(decoder->err, "%s cannot be %" PRId64, what, number);
}

static bool measure(struct decoder *decoder, const char *what, int64_t in, int64_t *out)
{
    *out = in;
    return in_range(decoder, what, in, 0, MEASURE_LIMIT);
}

static bool time_or_never(struct decoder *decoder, bool present, int64_t in, int64_t *out)
{
    *out = NEVER;
    return !present || measure(decoder, "a time", in, out);
}

static bool cluster(struct decoder *decoder, int32_t in, int32_t *out)
{
    *out = in;
    return in_range(decoder, "a cluster", in, 1, INT32_MAX);
}

/* protobuf-c leaves empty bytes without an address. */
static const char *characters(ProtobufCBinaryData in)
{
    return in.len ? (const char *)in.data : "";
}

static bool text(struct decoder *decoder, ProtobufCBinaryData in, char **out)
{
    *out = g_strndup(characters(in), in.len);
    return strlen(*out) == in.len || error_set(decoder->err, "text holds a NUL");
}

static bool name(struct decoder *decoder, ProtobufCBinaryData in, char **out)
{
    return in.len ? text(decoder, in, out) : error_set(decoder->err, "a name is empty");
}

static bool texts(struct decoder *decoder, const ProtobufCBinaryData *in, size_t count,
                  GPtrArray *out)
{
    g_ptr_array_set_size(out, (int)count);
    for (size_t i = 0; i < count; i++)
        if (!text(decoder, in[i], (char **)&out->pdata[i]))
            return false;
    return true;
}

static GBytes *cursor(bool present, ProtobufCBinaryData in)
{
    return present ? g_bytes_new(in.data, in.len) : NULL;
}

static bool expression(struct decoder *decoder, ProtobufCBinaryData in, struct classad_expr **out)
{
    struct classad_error fault;
    *out =
        classad_parse(decoder->wire->context, characters(in), in.len, CLASSAD_SYNTAX_NEW, &fault);
    return *out || error_set(decoder->err, "an expression: %s", fault.cause);
}

/* Each kind of ad has one of these. */
typedef bool decode_ad(struct decoder *decoder, ProtobufCBinaryData in, struct classad **out);

static bool any_ad(struct decoder *decoder, ProtobufCBinaryData in, struct classad **out)
{
    struct classad_error fault;
    *out = classad_decode(decoder->wire->context, characters(in), in.len, &fault);
    return *out || error_set(decoder->err, "line %d of an ad: %s", fault.line, fault.cause);
}

static bool submitted_ad(struct decoder *decoder, ProtobufCBinaryData in, struct classad **out)
{
    if (in.len > WIRE_JOB_AD_LIMIT_BYTES)
        return error_set(decoder->err, "a job's ad of %zu bytes is too large: the limit is %d MiB",
                         in.len, WIRE_JOB_AD_LIMIT_BYTES >> 20);
    return any_ad(decoder, in, out);
}

static bool slot_ad(struct decoder *decoder, ProtobufCBinaryData in, struct classad **out)
{
    return any_ad(decoder, in, out) &&
           (*classad_string_of(*out, "Name", "") || error_set(decoder->err, "a slot has no Name"));
}

static bool ads(struct decoder *decoder, const ProtobufCBinaryData *in, size_t count,
                decode_ad *kind, GPtrArray **out)
{
    *out = classad_array_create();
    for (size_t i = 0; i < count; i++) {
        OWNED(classad) *ad = NULL;
        if (!kind(decoder, in[i], &ad))
            return false;
        g_ptr_array_add(*out, g_steal_pointer(&ad));
    }
    return true;
}

static bool have_distinct_names(struct decoder *decoder, const GPtrArray *slots)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < slots->len; i++) {
        const char *slot = classad_string_of(slots->pdata[i], "Name", "");
        if (!g_hash_table_add(seen, g_ascii_strdown(slot, -1)))
            return error_set(decoder->err, "two slots are named %s", slot);
    }
    return true;
}

static bool job_id(struct decoder *decoder, const Croft__JobId *in, struct job_id *out)
{
    out->proc = in->has_proc ? in->proc : EVERY_PROC;
    return cluster(decoder, in->cluster, &out->cluster) &&
           (!in->has_proc || in_range(decoder, "a proc", in->proc, 0, INT32_MAX));
}

static bool claim_id(struct decoder *decoder, const Croft__ClaimId *in, struct claim_id *out)
{
    out->attempt = in->attempt;
    return job_id(decoder, in->job, &out->job) &&
           in_range(decoder, "a claim's proc", out->job.proc, 0, INT32_MAX) &&
           in_range(decoder, "an attempt", in->attempt, 1, INT32_MAX);
}

static bool amount(struct decoder *decoder, const Croft__Amount *in, struct resources *out)
{
    g_autofree char *resource = NULL;
    if (!name(decoder, in->resource, &resource) ||
        !in_range(decoder, "an amount", in->amount, 0, RESOURCE_AMOUNT_LIMIT))
        return false;
    int kind = resource_kinds_add(decoder->wire->kinds, resource, decoder->err);
    if (kind < 0)
        return false;
    if (out->amount[kind])
        return error_set(decoder->err, "%s is listed twice", resource);
    out->amount[kind] = in->amount;
    return true;
}

static bool one_node(struct decoder *decoder, const Croft__Shape *in, struct resources *out)
{
    for (size_t i = 0; i < in->n_per_node; i++)
        if (!amount(decoder, in->per_node[i], out))
            return false;
    return in_range(decoder, "the number of nodes", in->nodes, 1, 1);
}

static bool selection(struct decoder *decoder, const Croft__Selection *in, struct selection *out)
{
    *out = selection_create();
    out->cursor = cursor(in->has_cursor, in->cursor);
    out->period = (struct period){in->since_s, in->until_s};
    g_array_set_size(out->ids, in->n_ids);
    for (size_t i = 0; i < in->n_ids; i++)
        if (!job_id(decoder, in->ids[i], &g_array_index(out->ids, struct job_id, i)))
            return false;
    return in_range(decoder, "a period's end", in->until_s, 0, NEVER / MS_PER_S) &&
           in_range(decoder, "a period's start", in->since_s, 0, in->until_s) &&
           texts(decoder, in->owners, in->n_owners, out->owners) &&
           (!in->has_constraint || expression(decoder, in->constraint, &out->constraint));
}

bool decode_failure(struct decoder *decoder, const Croft__Envelope *in, struct message *out)
{
    return text(decoder, in->failure->cause, &out->failure);
}

bool decode_machine(struct decoder *decoder, const Croft__Envelope *in, struct message *out)
{
    const Croft__Machine *body = in->machine;
    GArray *claims = out->machine.claims = g_array_new(false, false, sizeof(struct claim_id));
    g_array_set_size(claims, body->n_claims);
    for (size_t i = 0; i < body->n_claims; i++)
        if (!claim_id(decoder, body->claims[i], &g_array_index(claims, struct claim_id, i)))
            return false;
    return name(decoder, body->name, &out->machine.name) &&
           ads(decoder, body->slots, body->n_slots, slot_ad, &out->machine.slots) &&
           have_distinct_names(decoder, out->machine.slots);
}

bool decode_slot(struct decoder *decoder, const Croft__Envelope *in, struct message *out)
{
    return slot_ad(decoder, in->slot, &out->slot);
}

bool decode_claim(struct decoder *decoder, const Croft__Envelope *in, struct message *out)
{
    return claim_id(decoder, in->claim->id, &out->claim.id) &&
           name(decoder, in->claim->slot, &out->claim.slot) &&
           any_ad(decoder, in->claim->job, &out->claim.job) &&
           one_node(decoder, in->claim->portion, &out->claim.portion);
}

bool decode_started(struct decoder *decoder, const Croft__Envelope *in, struct message *out)
{
    return claim_id(decoder, in->started->id, &out->started.id) &&
           measure(decoder, "a time", in->started->at_ms, &out->started.at_ms) &&
           any_ad(decoder, in->started->identity, &out->started.identity);
}

bool decode_stop(struct decoder *decoder, const Croft__Envelope *in, struct message *out)
{
    return claim_id(decoder, in->stop, &out->stop);
}

bool decode_evict(struct decoder *decoder, const Croft__Envelope *in, struct message *out)
{
    out->evict.manner = (enum eviction)in->evict->manner;
    return in_range(decoder, "a manner", in->evict->manner, 0, EVICTION_COUNT - 1) &&
           claim_id(decoder, in->evict->id, &out->evict.id) &&
           text(decoder, in->evict->reason, &out->evict.reason);
}

bool decode_ended(struct decoder *decoder, const Croft__Envelope *in, struct message *out)
{
    const Croft__Ended *body = in->ended;
    struct ended_message *ended = &out->ended;
    if (!in_range(decoder, "an outcome", body->outcome, 0, CLAIM_OUTCOME_COUNT - 1))
        return false;
    ended->outcome = (enum claim_outcome)body->outcome;
    ended->code = body->code;
    ended->subcode = body->subcode;
    if (!body->has_reason && ended->outcome != CLAIM_EXITED && ended->outcome != CLAIM_SIGNALLED)
        return error_set(decoder->err, "the outcome needs a reason");
    return claim_id(decoder, body->id, &ended->id) &&
           (!body->has_reason || text(decoder, body->reason, &ended->reason)) &&
           measure(decoder, "a time", body->at_ms, &ended->at_ms) &&
           measure(decoder, "CPU time", body->user_cpu_ms, &ended->user_cpu_ms) &&
           measure(decoder, "CPU time", body->system_cpu_ms, &ended->system_cpu_ms) &&
           measure(decoder, "peak memory", body->peak_memory_kib, &ended->peak_memory_kib) &&
           measure(decoder, "a size", body->input_bytes, &ended->input_bytes) &&
           measure(decoder, "a size", body->output_bytes, &ended->output_bytes);
}

bool decode_forget(struct decoder *decoder, const Croft__Envelope *in, struct message *out)
{
    return claim_id(decoder, in->forget, &out->forget);
}

bool decode_nothing(UNUSED struct decoder *decoder, UNUSED const Croft__Envelope *in,
                    UNUSED struct message *out)
{
    return true;
}

bool decode_done(struct decoder *decoder, const Croft__Envelope *in, struct message *out)
{
    return !in->done->has_warnings || text(decoder, in->done->warnings, &out->warnings);
}

bool decode_cluster(struct decoder *decoder, const Croft__Envelope *in, struct message *out)
{
    return cluster(decoder, in->cluster, &out->cluster);
}

bool decode_jobs(struct decoder *decoder, const Croft__Envelope *in, struct message *out)
{
    const Croft__Jobs *body = in->jobs;
    return cluster(decoder, body->cluster, &out->jobs.cluster) &&
           (!body->has_shared || submitted_ad(decoder, body->shared, &out->jobs.shared)) &&
           ads(decoder, body->jobs, body->n_jobs, submitted_ad, &out->jobs.jobs);
}

bool decode_query(struct decoder *decoder, const Croft__Envelope *in, struct message *out)
{
    const Croft__Query *body = in->query;
    out->query.subject = (enum query_subject)body->subject;
    out->query.attributes = g_ptr_array_new_with_free_func(g_free);
    return in_range(decoder, "a subject", body->subject, 0, QUERY_SUBJECT_COUNT - 1) &&
           selection(decoder, body->selection, &out->query.selection) &&
           texts(decoder, body->attributes, body->n_attributes, out->query.attributes);
}

bool decode_act(struct decoder *decoder, const Croft__Envelope *in, struct message *out)
{
    const Croft__Act *body = in->act;
    out->act.action = (enum job_action)body->action;
    out->act.priority_step = body->priority_step;
    return in_range(decoder, "an action", body->action, 0, JOB_ACTION_COUNT - 1) &&
           selection(decoder, body->selection, &out->act.selection) &&
           (out->act.action != ACTION_EDIT ||
            submitted_ad(decoder, body->changes, &out->act.changes)) &&
           (!body->has_reason || text(decoder, body->reason, &out->act.reason));
}

bool decode_page(struct decoder *decoder, const Croft__Envelope *in, struct message *out)
{
    out->page.cursor = cursor(in->page->has_cursor, in->page->cursor);
    return ads(decoder, in->page->ads, in->page->n_ads, any_ad, &out->page.ads);
}

bool decode_adjust(struct decoder *decoder, const Croft__Envelope *in, struct message *out)
{
    const Croft__Adjust *body = in->adjust;
    out->adjust.what = (enum adjustment)body->what;
    out->adjust.value = body->value;
    if (!(body->value >= 0 && body->value <= ADJUST_VALUE_LIMIT))
        return error_set(decoder->err, "a value cannot be %g", body->value);
    return in_range(decoder, "an adjustment", body->what, 0, ADJUSTMENT_COUNT - 1) &&
           name(decoder, body->name, &out->adjust.name) &&
           measure(decoder, "a duration", body->duration_ms, &out->adjust.duration_ms);
}

bool decode_loan(struct decoder *decoder, const Croft__Envelope *in, struct message *out)
{
    return name(decoder, in->loan->name, &out->loan.name) &&
           measure(decoder, "a duration", in->loan->duration_ms, &out->loan.duration_ms);
}

bool decode_reconfig(struct decoder *decoder, const Croft__Envelope *in, struct message *out)
{
    const Croft__Reconfig *body = in->reconfig;
    out->reconfig.step = (enum reconfig_step)body->step;
    out->reconfig.pid = body->pid;
    out->reconfig.patience_ms = body->patience_ms;
    return in_range(decoder, "a step", body->step, 0, RECONFIG_STEP_COUNT - 1) &&
           in_range(decoder, "a patience", body->patience_ms, 0, INT32_MAX) &&
           text(decoder, body->text, &out->reconfig.text);
}

bool decode_drain(struct decoder *decoder, const Croft__Envelope *in, struct message *out)
{
    const Croft__Drain *body = in->drain;
    struct drain_message *drain = &out->drain;
    drain->schedule = (enum drain_schedule)body->schedule;
    drain->resume = body->resume;
    drain->lapses = body->lapses;
    return in_range(decoder, "a schedule", body->schedule, 0, DRAIN_SCHEDULE_COUNT - 1) &&
           selection(decoder, body->selection, &drain->selection) &&
           time_or_never(decoder, body->has_deadline_ms, body->deadline_ms, &drain->deadline_ms) &&
           (!body->has_start || expression(decoder, body->start, &drain->start)) &&
           text(decoder, body->reason, &drain->reason);
}

bool decode_holds(struct decoder *decoder, const Croft__Envelope *in, struct message *out)
{
    out->holds = g_array_new(false, false, sizeof(struct hold_order));
    for (size_t i = 0; i < in->holds->n_holds; i++) {
        const Croft__Hold *hold = in->holds->holds[i];
        struct hold_order order;
        if (!measure(decoder, "a slot", hold->slot, &order.slot) ||
            !measure(decoder, "a need", hold->need, &order.need) ||
            !measure(decoder, "a time", hold->ready_ms, &order.ready_ms))
            return false;
        g_array_append_val(out->holds, order);
    }
    return true;
}

static bool need(struct decoder *decoder, const Croft__Needs__Need *in, size_t site_count,
                 struct need *out)
{
    out->homes = g_array_new(false, false, sizeof(guint));
    g_array_append_vals(out->homes, in->homes, in->n_homes);
    for (size_t i = 0; i < in->n_homes; i++)
        if (!in_range(decoder, "a home", in->homes[i], i ? in->homes[i - 1] + INT64_C(1) : 0,
                      (int64_t)site_count - 1))
            return false;
    return measure(decoder, "a need", in->id, &out->id) &&
           measure(decoder, "a count", in->count, &out->count) &&
           one_node(decoder, in->shape, &out->shape);
}

static bool tenant(struct decoder *decoder, const Croft__Needs__Tenant *in, struct needs *out)
{
    g_array_append_vals(out->tenants, &(struct tenant){.borrower = in->borrower}, 1);
    struct tenant *last = &g_array_index(out->tenants, struct tenant, out->tenants->len - 1);
    return one_node(decoder, in->portion, &last->portion) &&
           measure(decoder, "a time", in->started_ms, &last->started_ms) &&
           time_or_never(decoder, in->has_ends_by_ms, in->ends_by_ms, &last->ends_by_ms) &&
           measure(decoder, "a run time", in->typical_ms, &last->typical_ms);
}

static bool site(struct decoder *decoder, const Croft__Needs__Site *in, struct needs *out)
{
    for (size_t i = 0; i < in->n_tenants; i++)
        if (!tenant(decoder, in->tenants[i], out))
            return false;
    g_array_append_vals(out->sites, &(struct site){.tenant_count = in->n_tenants}, 1);
    struct site *last = &g_array_index(out->sites, struct site, out->sites->len - 1);
    return measure(decoder, "a slot", in->slot, &last->slot) &&
           measure(decoder, "a need", in->held_for, &last->held_for) &&
           one_node(decoder, in->free, &last->free);
}

bool decode_needs(struct decoder *decoder, const Croft__Envelope *in, struct message *out)
{
    const Croft__Needs *body = in->needs;
    struct needs *needs = &out->needs;
    *needs = needs_create();
    bool sound = measure(decoder, "the cores", body->farm_cores, &needs->farm_cores) &&
                 measure(decoder, "the waste", body->wasted_core_ms, &needs->wasted_core_ms);
    for (size_t i = 0; sound && i < body->n_sites; i++)
        sound = site(decoder, body->sites[i], needs);
    g_array_set_size(needs->needs, body->n_needs);
    for (size_t i = 0; sound && i < body->n_needs; i++)
        sound = need(decoder, body->needs[i], body->n_sites,
                     &g_array_index(needs->needs, struct need, i));
    return sound;
}

bool decode_want_events(struct decoder *decoder, const Croft__Envelope *in, struct message *out)
{
    out->written_through = in->want_events;
    return in_range(decoder, "an event's number", in->want_events, 0, INT64_MAX - 1) &&
           (!in->has_agent_host || name(decoder, in->agent_host, &out->agent_host));
}

bool decode_call(struct decoder *decoder, const Croft__Envelope *in, struct message *out)
{
    const Croft__Call *body = in->call;
    struct call_message *call = &out->call;
    call->step = (enum call_step)body->step;
    call->topic = (enum call_topic)body->topic;
    call->ticket = body->ticket;
    call->node = body->node;
    return in_range(decoder, "a node", body->node, 0, INT32_MAX) &&
           in_range(decoder, "a step", body->step, 0, CALL_STEP_COUNT - 1) &&
           in_range(decoder, "a topic", body->topic, 0, CALL_TOPIC_COUNT - 1) &&
           claim_id(decoder, body->id, &call->id) && text(decoder, body->text, &call->text) &&
           (!body->has_cargo || any_ad(decoder, body->cargo, &call->cargo));
}

bool decode_events(struct decoder *decoder, const Croft__Envelope *in, struct message *out)
{
    return ads(decoder, in->events->ads, in->events->n_ads, any_ad, &out->events.ads);
}

static bool short_text(struct decoder *decoder, const char *what, ProtobufCBinaryData in,
                       size_t limit_bytes, char **out)
{
    return text(decoder, in, out) && data_check_length(what, *out, limit_bytes, decoder->err);
}

static bool short_name(struct decoder *decoder, const char *what, ProtobufCBinaryData in,
                       size_t limit_bytes, char **out)
{
    return name(decoder, in, out) && data_check_length(what, *out, limit_bytes, decoder->err);
}

static bool data_number(struct decoder *decoder, const char *what, bool present, int64_t in,
                        int64_t *out)
{
    *out = present ? in : DATA_UNKNOWN;
    return !present || in_range(decoder, what, in, 0, DATA_NUMBER_LIMIT);
}

static bool batch_length(struct decoder *decoder, size_t count)
{
    return in_range(decoder, "the number of files", (int64_t)count, 0, DATA_BATCH_LIMIT);
}

static bool harvested_file(struct decoder *decoder, const Croft__Harvest__File *in,
                           struct harvested_file *out)
{
    return short_name(decoder, "a file's name", in->name, DATA_NAME_LIMIT_BYTES, &out->name) &&
           (!in->has_path ||
            short_text(decoder, "a path", in->path, DATA_PATH_LIMIT_BYTES, &out->path)) &&
           data_number(decoder, "a size", true, in->size, &out->bytes);
}

bool decode_harvest(struct decoder *decoder, const Croft__Envelope *in, struct message *out)
{
    const Croft__Harvest *body = in->harvest;
    struct harvest_message *harvest = &out->harvest;
    if (!batch_length(decoder, body->n_files))
        return false;
    harvest->complete = body->complete;
    harvest->files = g_array_set_size(harvested_file_array_create(), body->n_files);
    for (size_t i = 0; i < body->n_files; i++)
        if (!harvested_file(decoder, body->files[i],
                            &g_array_index(harvest->files, struct harvested_file, i)))
            return false;
    return short_text(decoder, "a bound", body->from, DATA_NAME_LIMIT_BYTES, &harvest->from) &&
           short_text(decoder, "a bound", body->before, DATA_NAME_LIMIT_BYTES, &harvest->before);
}

static bool replica(struct decoder *decoder, const Croft__Import__Replica *in,
                    struct data_file *file)
{
    g_autofree char *machine = NULL, *path = NULL;
    if (!short_name(decoder, "a machine", in->machine, DATA_PLACE_LIMIT_BYTES, &machine) ||
        !short_text(decoder, "a path", in->path, DATA_PATH_LIMIT_BYTES, &path))
        return false;
    data_file_add_replica(file, machine, path, "");
    return true;
}

static bool listed_file(struct decoder *decoder, const Croft__Import__File *in, GPtrArray *files)
{
    g_autofree char *file_name = NULL;
    if (!short_name(decoder, "a file's name", in->name, DATA_NAME_LIMIT_BYTES, &file_name))
        return false;
    struct data_file *file = data_file_create(file_name);
    g_ptr_array_add(files, file);
    for (size_t i = 0; i < in->n_replicas; i++)
        if (!replica(decoder, in->replicas[i], file))
            return false;
    g_free(file->dataset);
    return short_text(decoder, "a dataset", in->dataset, DATA_NAME_LIMIT_BYTES, &file->dataset) &&
           data_number(decoder, "a size", true, in->size, &file->bytes) &&
           data_number(decoder, "an event count", in->has_events, in->events, &file->events) &&
           data_number(decoder, "a block", in->has_lumi_block, in->lumi_block, &file->lumi_block);
}

static bool siting(struct decoder *decoder, const Croft__Import__Siting *in, struct siting *out)
{
    out->level = in->of_rack ? LOCALITY_RACK : LOCALITY_MACHINE;
    return short_name(decoder, "a place", in->name, DATA_PLACE_LIMIT_BYTES, &out->name) &&
           short_text(decoder, "a place", in->within, DATA_PLACE_LIMIT_BYTES, &out->within);
}

bool decode_import(struct decoder *decoder, const Croft__Envelope *in, struct message *out)
{
    const Croft__Import *body = in->import;
    struct import_message *import = &out->import;
    import->last = body->last;
    import->replaces = body->replaces;
    import->files = data_file_array_create();
    import->sitings = g_array_set_size(siting_array_create(), body->n_sitings);
    bool sound =
        batch_length(decoder, body->n_files) &&
        in_range(decoder, "the number of places", (int64_t)body->n_sitings, 0,
                 body->last ? DATA_SITING_LIMIT : 0) &&
        short_name(decoder, "a source", body->source, DATA_PLACE_LIMIT_BYTES, &import->source);
    for (size_t i = 0; sound && i < body->n_files; i++)
        sound = listed_file(decoder, body->files[i], import->files);
    for (size_t i = 0; sound && i < body->n_sitings; i++)
        sound =
            siting(decoder, body->sitings[i], &g_array_index(import->sitings, struct siting, i));
    return sound;
}

bool decode_unlist(struct decoder *decoder, const Croft__Envelope *in, struct message *out)
{
    const Croft__Unlist *body = in->unlist;
    out->unlist.names = g_ptr_array_new_with_free_func(g_free);
    return batch_length(decoder, body->n_names) &&
           texts(decoder, body->names, body->n_names, out->unlist.names) &&
           text(decoder, body->dataset, &out->unlist.dataset) &&
           text(decoder, body->machine, &out->unlist.machine);
}

bool decode_task(struct decoder *decoder, const Croft__Envelope *in, struct message *out)
{
    const Croft__Task *body = in->task;
    struct task_message *task = &out->task;
    *task = (struct task_message){(enum task_verb)body->verb, .number = body->number,
                                  .cursor = cursor(body->has_cursor, body->cursor),
                                  .files = data_file_array_create(), .last = body->last};
    bool sound =
        in_range(decoder, "a verb", body->verb, 0, TASK_VERB_COUNT - 1) &&
        text(decoder, body->name, &task->name) && batch_length(decoder, body->n_files) &&
        (!body->has_parameters || (submitted_ad(decoder, body->parameters, &task->parameters) &&
                                   submitted_ad(decoder, body->job, &task->job)));
    for (size_t i = 0; sound && i < body->n_files; i++)
        sound = listed_file(decoder, body->files[i], task->files);
    return sound;
}

static bool range(struct decoder *decoder, const Croft__Ranges__Range *in, struct range *out)
{
    return measure(decoder, "a unit", in->first, &out->first) &&
           measure(decoder, "a count", in->count, &out->count) &&
           measure(decoder, "an event", in->skip, &out->skip) &&
           text(decoder, in->file, &out->file);
}

static bool output(struct decoder *decoder, const Croft__Ranges__Output *in,
                   struct task_output *out)
{
    out->stream = in->stream;
    return short_name(decoder, "an output's name", in->name, DATA_NAME_LIMIT_BYTES, &out->name) &&
           measure(decoder, "a size", in->size, &out->bytes) &&
           in_range(decoder, "a stream", in->stream, 0, STREAM_LIMIT - 1);
}

static bool result(struct decoder *decoder, const Croft__Ranges__Result *in, struct result *out)
{
    out->kind = (enum result_kind)in->kind;
    if (!in_range(decoder, "the number of outputs", (int64_t)in->n_outputs, 0, OUTPUTS_LIMIT))
        return false;
    if (in->n_outputs > 0)
        out->outputs = g_array_set_size(output_array_create(), in->n_outputs);
    for (size_t i = 0; i < in->n_outputs; i++)
        if (!output(decoder, in->outputs[i], &g_array_index(out->outputs, struct task_output, i)))
            return false;
    return in_range(decoder, "a kind of result", in->kind, 0, RESULT_KIND_COUNT - 1) &&
           measure(decoder, "a unit", in->first, &out->first) &&
           measure(decoder, "a count", in->count, &out->count) &&
           measure(decoder, "a size", in->scratch_kib, &out->scratch_kib) &&
           (!in->has_complaint || text(decoder, in->complaint, &out->complaint));
}

bool decode_ranges(struct decoder *decoder, const Croft__Envelope *in, struct message *out)
{
    const Croft__Ranges *body = in->ranges;
    struct ranges_message *ranges = &out->ranges;
    *ranges = ranges_message_create((struct claim_id){0}, body->serial);
    ranges->wanted = body->wanted;
    ranges->is_exhausted = body->is_exhausted;
    ranges->is_void = body->is_void;
    if (!in_range(decoder, "the number of results", (int64_t)body->n_results, 0, RANGES_LIMIT) ||
        !in_range(decoder, "the number of ranges", (int64_t)body->n_ranges, 0, RANGES_LIMIT) ||
        !in_range(decoder, "the number wanted", body->wanted, 0, RANGES_LIMIT))
        return false;
    g_array_set_size(ranges->results, body->n_results);
    g_array_set_size(ranges->ranges, body->n_ranges);
    for (size_t i = 0; i < body->n_results; i++)
        if (!result(decoder, body->results[i], &g_array_index(ranges->results, struct result, i)))
            return false;
    for (size_t i = 0; i < body->n_ranges; i++)
        if (!range(decoder, body->ranges[i], &g_array_index(ranges->ranges, struct range, i)))
            return false;
    return claim_id(decoder, body->id, &ranges->id) &&
           time_or_never(decoder, body->has_stop_by_ms, body->stop_by_ms, &ranges->stop_by_ms);
}
