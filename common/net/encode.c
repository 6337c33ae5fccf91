/* encode.c: messages into the structs of croft.proto. */
#include "classad/files.h"
#include "classad/print.h"
#include "common/net/codec.h"

static void *keep(struct encoder *encoder, void *block)
{
    g_ptr_array_add(encoder->scratch, block);
    return block;
}

/* A message of the schema with its defaults. */
static void *part(struct encoder *encoder, const ProtobufCMessageDescriptor *type)
{
    void *message = keep(encoder, g_malloc(type->sizeof_message));
    protobuf_c_message_init(type, message);
    return message;
}

static void *pointers(struct encoder *encoder, size_t count)
{
    return keep(encoder, g_new(void *, count));
}

static ProtobufCBinaryData text(const char *string)
{
    return (ProtobufCBinaryData){string ? strlen(string) : 0, (uint8_t *)string};
}

static ProtobufCBinaryData opaque(GBytes *bytes)
{
    ProtobufCBinaryData out = {0};
    if (bytes)
        out.data = (uint8_t *)g_bytes_get_data(bytes, &out.len);
    return out;
}

static ProtobufCBinaryData kept_string(struct encoder *encoder, GString *string)
{
    size_t length = string->len;
    return (ProtobufCBinaryData){length, keep(encoder, g_string_free(string, false))};
}

/* The forms in which one item of a list can go. */
typedef ProtobufCBinaryData encode_item(struct encoder *encoder, const void *item);

static ProtobufCBinaryData name(UNUSED struct encoder *encoder, const void *string)
{
    return text(string);
}

static ProtobufCBinaryData own_layer(struct encoder *encoder, const void *ad)
{
    GString *out = g_string_new(NULL);
    classad_encode(out, ad);
    return kept_string(encoder, out);
}

static ProtobufCBinaryData whole_ad(struct encoder *encoder, const void *ad)
{
    GString *out = g_string_new(NULL);
    classad_encode_whole(out, ad);
    return kept_string(encoder, out);
}

static ProtobufCBinaryData *list(struct encoder *encoder, const GPtrArray *items, encode_item *form,
                                 size_t *count)
{
    *count = items->len;
    ProtobufCBinaryData *out = keep(encoder, g_new(ProtobufCBinaryData, items->len));
    for (guint i = 0; i < items->len; i++)
        out[i] = form(encoder, items->pdata[i]);
    return out;
}

static ProtobufCBinaryData expression(struct encoder *encoder, const struct classad_expr *expr)
{
    GString *out = g_string_new(NULL);
    if (expr)
        classad_print(out, expr, CLASSAD_STYLE_EXACT);
    return kept_string(encoder, out);
}

static Croft__JobId *job_id(struct encoder *encoder, struct job_id id)
{
    Croft__JobId *out = part(encoder, &croft__job_id__descriptor);
    out->cluster = id.cluster;
    out->has_proc = id.proc != EVERY_PROC;
    out->proc = id.proc;
    return out;
}

static Croft__ClaimId *claim_id(struct encoder *encoder, struct claim_id id)
{
    Croft__ClaimId *out = part(encoder, &croft__claim_id__descriptor);
    out->job = job_id(encoder, id.job);
    out->attempt = id.attempt;
    return out;
}

static Croft__Shape *one_node(struct encoder *encoder, const struct resources *resources)
{
    const struct resource_kinds *kinds = encoder->wire->kinds;
    Croft__Shape *out = part(encoder, &croft__shape__descriptor);
    out->per_node = pointers(encoder, kinds->count);
    for (int i = 0; i < kinds->count; i++) {
        if (resources->amount[i] == 0)
            continue;
        Croft__Amount *amount = part(encoder, &croft__amount__descriptor);
        amount->resource = text(kinds->kind[i].name);
        amount->amount = resources->amount[i];
        out->per_node[out->n_per_node++] = amount;
    }
    return out;
}

static Croft__Selection *selection(struct encoder *encoder, const struct selection *in)
{
    Croft__Selection *out = part(encoder, &croft__selection__descriptor);
    out->n_ids = in->ids->len;
    out->ids = pointers(encoder, out->n_ids);
    for (size_t i = 0; i < out->n_ids; i++)
        out->ids[i] = job_id(encoder, g_array_index(in->ids, struct job_id, i));
    out->owners = list(encoder, in->owners, name, &out->n_owners);
    out->has_constraint = in->constraint != NULL;
    out->constraint = expression(encoder, in->constraint);
    out->has_cursor = in->cursor != NULL;
    out->cursor = opaque(in->cursor);
    out->has_since_s = out->has_until_s = in->period.until_s != 0;
    out->since_s = in->period.since_s;
    out->until_s = in->period.until_s;
    return out;
}

void encode_failure(struct encoder *encoder, const struct message *in, Croft__Envelope *out)
{
    out->failure = part(encoder, &croft__failure__descriptor);
    out->failure->cause = text(in->failure);
}

void encode_machine(struct encoder *encoder, const struct message *in, Croft__Envelope *out)
{
    Croft__Machine *body = out->machine = part(encoder, &croft__machine__descriptor);
    body->name = text(in->machine.name);
    body->slots = list(encoder, in->machine.slots, whole_ad, &body->n_slots);
    body->n_claims = in->machine.claims->len;
    body->claims = pointers(encoder, body->n_claims);
    for (size_t i = 0; i < body->n_claims; i++)
        body->claims[i] = claim_id(encoder, g_array_index(in->machine.claims, struct claim_id, i));
}

void encode_slot(struct encoder *encoder, const struct message *in, Croft__Envelope *out)
{
    out->slot = whole_ad(encoder, in->slot);
}

void encode_claim(struct encoder *encoder, const struct message *in, Croft__Envelope *out)
{
    Croft__Claim *body = out->claim = part(encoder, &croft__claim__descriptor);
    body->id = claim_id(encoder, in->claim.id);
    body->slot = text(in->claim.slot);
    body->portion = one_node(encoder, &in->claim.portion);
    body->job = whole_ad(encoder, in->claim.job);
}

void encode_started(struct encoder *encoder, const struct message *in, Croft__Envelope *out)
{
    Croft__Started *body = out->started = part(encoder, &croft__started__descriptor);
    body->id = claim_id(encoder, in->started.id);
    body->at_ms = in->started.at_ms;
    body->identity = whole_ad(encoder, in->started.identity);
}

void encode_stop(struct encoder *encoder, const struct message *in, Croft__Envelope *out)
{
    out->stop = claim_id(encoder, in->stop);
}

void encode_evict(struct encoder *encoder, const struct message *in, Croft__Envelope *out)
{
    Croft__Evict *body = out->evict = part(encoder, &croft__evict__descriptor);
    body->id = claim_id(encoder, in->evict.id);
    body->manner = (Croft__Evict__Manner)in->evict.manner;
    body->reason = text(in->evict.reason);
}

void encode_ended(struct encoder *encoder, const struct message *in, Croft__Envelope *out)
{
    Croft__Ended *body = out->ended = part(encoder, &croft__ended__descriptor);
    body->id = claim_id(encoder, in->ended.id);
    body->at_ms = in->ended.at_ms;
    body->outcome = (Croft__Ended__Outcome)in->ended.outcome;
    body->code = in->ended.code;
    body->subcode = in->ended.subcode;
    body->has_reason = in->ended.reason != NULL;
    body->reason = text(in->ended.reason);
    body->user_cpu_ms = in->ended.user_cpu_ms;
    body->system_cpu_ms = in->ended.system_cpu_ms;
    body->peak_memory_kib = in->ended.peak_memory_kib;
    body->has_input_bytes = body->has_output_bytes =
        in->ended.input_bytes || in->ended.output_bytes;
    body->input_bytes = in->ended.input_bytes;
    body->output_bytes = in->ended.output_bytes;
}

void encode_forget(struct encoder *encoder, const struct message *in, Croft__Envelope *out)
{
    out->forget = claim_id(encoder, in->forget);
}

/* Every empty body has the same type and the same place in the envelope's union. */
void encode_nothing(struct encoder *encoder, UNUSED const struct message *in, Croft__Envelope *out)
{
    out->commit = part(encoder, &croft__nothing__descriptor);
}

void encode_done(struct encoder *encoder, const struct message *in, Croft__Envelope *out)
{
    out->done = part(encoder, &croft__done__descriptor);
    out->done->has_warnings = in->warnings != NULL;
    out->done->warnings = text(in->warnings);
}

void encode_cluster(UNUSED struct encoder *encoder, const struct message *in, Croft__Envelope *out)
{
    out->cluster = in->cluster;
}

void encode_jobs(struct encoder *encoder, const struct message *in, Croft__Envelope *out)
{
    Croft__Jobs *body = out->jobs = part(encoder, &croft__jobs__descriptor);
    body->cluster = in->jobs.cluster;
    body->has_shared = in->jobs.shared != NULL;
    if (body->has_shared)
        body->shared = whole_ad(encoder, in->jobs.shared);
    body->jobs = list(encoder, in->jobs.jobs, own_layer, &body->n_jobs);
}

void encode_query(struct encoder *encoder, const struct message *in, Croft__Envelope *out)
{
    Croft__Query *body = out->query = part(encoder, &croft__query__descriptor);
    body->subject = (Croft__Query__Subject)in->query.subject;
    body->selection = selection(encoder, &in->query.selection);
    body->attributes = list(encoder, in->query.attributes, name, &body->n_attributes);
}

void encode_act(struct encoder *encoder, const struct message *in, Croft__Envelope *out)
{
    Croft__Act *body = out->act = part(encoder, &croft__act__descriptor);
    body->action = (Croft__Act__Action)in->act.action;
    body->selection = selection(encoder, &in->act.selection);
    body->has_reason = in->act.reason != NULL;
    body->reason = text(in->act.reason);
    body->has_changes = in->act.changes != NULL;
    if (body->has_changes)
        body->changes = whole_ad(encoder, in->act.changes);
    body->has_priority_step = in->act.action == ACTION_SHIFT_PRIORITY;
    body->priority_step = in->act.priority_step;
}

void encode_page(struct encoder *encoder, const struct message *in, Croft__Envelope *out)
{
    Croft__Page *body = out->page = part(encoder, &croft__page__descriptor);
    body->ads = list(encoder, in->page.ads, whole_ad, &body->n_ads);
    body->has_cursor = in->page.cursor != NULL;
    body->cursor = opaque(in->page.cursor);
}

void encode_adjust(struct encoder *encoder, const struct message *in, Croft__Envelope *out)
{
    Croft__Adjust *body = out->adjust = part(encoder, &croft__adjust__descriptor);
    body->what = (Croft__Adjust__What)in->adjust.what;
    body->name = text(in->adjust.name);
    body->value = in->adjust.value;
    body->duration_ms = in->adjust.duration_ms;
}

void encode_loan(struct encoder *encoder, const struct message *in, Croft__Envelope *out)
{
    Croft__Loan *body = out->loan = part(encoder, &croft__loan__descriptor);
    body->name = text(in->loan.name);
    body->duration_ms = in->loan.duration_ms;
}

void encode_reconfig(struct encoder *encoder, const struct message *in, Croft__Envelope *out)
{
    Croft__Reconfig *body = out->reconfig = part(encoder, &croft__reconfig__descriptor);
    body->step = (Croft__Reconfig__Step)in->reconfig.step;
    body->text = text(in->reconfig.text);
    body->pid = in->reconfig.pid;
    body->patience_ms = in->reconfig.patience_ms;
}

void encode_drain(struct encoder *encoder, const struct message *in, Croft__Envelope *out)
{
    Croft__Drain *body = out->drain = part(encoder, &croft__drain__descriptor);
    body->schedule = (Croft__Drain__Schedule)in->drain.schedule;
    body->selection = selection(encoder, &in->drain.selection);
    body->has_deadline_ms = in->drain.deadline_ms != NEVER;
    body->deadline_ms = in->drain.deadline_ms;
    body->has_start = in->drain.start != NULL;
    body->start = expression(encoder, in->drain.start);
    body->reason = text(in->drain.reason);
    body->resume = in->drain.resume;
    body->lapses = in->drain.lapses;
}

void encode_holds(struct encoder *encoder, const struct message *in, Croft__Envelope *out)
{
    Croft__Holds *body = out->holds = part(encoder, &croft__holds__descriptor);
    body->n_holds = in->holds->len;
    body->holds = pointers(encoder, body->n_holds);
    for (size_t i = 0; i < body->n_holds; i++) {
        const struct hold_order *order = &g_array_index(in->holds, struct hold_order, i);
        Croft__Hold *hold = body->holds[i] = part(encoder, &croft__hold__descriptor);
        hold->slot = order->slot;
        hold->need = order->need;
        hold->ready_ms = order->ready_ms;
    }
}

static Croft__Needs__Need *need(struct encoder *encoder, const struct need *in)
{
    Croft__Needs__Need *out = part(encoder, &croft__needs__need__descriptor);
    out->id = in->id;
    out->shape = one_node(encoder, &in->shape);
    out->count = in->count;
    out->n_homes = in->homes->len;
    out->homes = (uint32_t *)in->homes->data;
    return out;
}

static Croft__Needs__Tenant *tenant(struct encoder *encoder, const struct tenant *in)
{
    Croft__Needs__Tenant *out = part(encoder, &croft__needs__tenant__descriptor);
    out->portion = one_node(encoder, &in->portion);
    out->started_ms = in->started_ms;
    out->has_ends_by_ms = in->ends_by_ms != NEVER;
    out->ends_by_ms = in->ends_by_ms;
    out->typical_ms = in->typical_ms;
    out->borrower = in->borrower;
    return out;
}

static Croft__Needs__Site *site(struct encoder *encoder, const struct site *in, GArray *tenants,
                                size_t first)
{
    Croft__Needs__Site *out = part(encoder, &croft__needs__site__descriptor);
    out->slot = in->slot;
    out->free = one_node(encoder, &in->free);
    out->held_for = in->held_for;
    out->n_tenants = in->tenant_count;
    out->tenants = pointers(encoder, out->n_tenants);
    for (size_t i = 0; i < out->n_tenants; i++)
        out->tenants[i] = tenant(encoder, &g_array_index(tenants, struct tenant, first + i));
    return out;
}

void encode_needs(struct encoder *encoder, const struct message *in, Croft__Envelope *out)
{
    const struct needs *needs = &in->needs;
    Croft__Needs *body = out->needs = part(encoder, &croft__needs__descriptor);
    body->n_needs = needs->needs->len;
    body->needs = pointers(encoder, body->n_needs);
    for (size_t i = 0; i < body->n_needs; i++)
        body->needs[i] = need(encoder, &g_array_index(needs->needs, struct need, i));
    body->n_sites = needs->sites->len;
    body->sites = pointers(encoder, body->n_sites);
    for (size_t i = 0, first = 0; i < body->n_sites; first += body->sites[i++]->n_tenants)
        body->sites[i] =
            site(encoder, &g_array_index(needs->sites, struct site, i), needs->tenants, first);
    body->farm_cores = needs->farm_cores;
    body->wasted_core_ms = needs->wasted_core_ms;
}

void encode_want_events(UNUSED struct encoder *encoder, const struct message *in,
                        Croft__Envelope *out)
{
    out->want_events = in->written_through;
    out->has_agent_host = in->agent_host != NULL;
    out->agent_host = text(in->agent_host);
}

void encode_call(struct encoder *encoder, const struct message *in, Croft__Envelope *out)
{
    const struct call_message *call = &in->call;
    Croft__Call *body = out->call = part(encoder, &croft__call__descriptor);
    body->step = (Croft__Call__Step)call->step;
    body->topic = (Croft__Call__Topic)call->topic;
    body->id = claim_id(encoder, call->id);
    body->ticket = call->ticket;
    body->has_node = call->node > 0;
    body->node = call->node;
    body->text = text(call->text);
    body->has_cargo = call->cargo != NULL;
    if (call->cargo)
        body->cargo = whole_ad(encoder, call->cargo);
}

void encode_events(struct encoder *encoder, const struct message *in, Croft__Envelope *out)
{
    Croft__Events *body = out->events = part(encoder, &croft__events__descriptor);
    body->ads = list(encoder, in->events.ads, whole_ad, &body->n_ads);
}

void encode_harvest(struct encoder *encoder, const struct message *in, Croft__Envelope *out)
{
    Croft__Harvest *body = out->harvest = part(encoder, &croft__harvest__descriptor);
    body->n_files = in->harvest.files->len;
    body->files = pointers(encoder, body->n_files);
    for (size_t i = 0; i < body->n_files; i++) {
        const struct harvested_file *found =
            &g_array_index(in->harvest.files, struct harvested_file, i);
        Croft__Harvest__File *file = body->files[i] =
            part(encoder, &croft__harvest__file__descriptor);
        file->name = text(found->name);
        file->has_path = found->path != NULL;
        file->path = text(found->path);
        file->size = found->path ? found->bytes : 0;
    }
    body->complete = in->harvest.complete;
    body->from = text(in->harvest.from);
    body->before = text(in->harvest.before);
}

static Croft__Import__File *listed_file(struct encoder *encoder, const struct data_file *in)
{
    Croft__Import__File *out = part(encoder, &croft__import__file__descriptor);
    out->name = text(in->name);
    out->dataset = text(in->dataset);
    out->size = in->bytes;
    out->has_events = in->events != DATA_UNKNOWN;
    out->events = in->events;
    out->has_lumi_block = in->lumi_block != DATA_UNKNOWN;
    out->lumi_block = in->lumi_block;
    out->n_replicas = in->replicas->len;
    out->replicas = pointers(encoder, out->n_replicas);
    for (size_t i = 0; i < out->n_replicas; i++) {
        out->replicas[i] = part(encoder, &croft__import__replica__descriptor);
        out->replicas[i]->machine = text(data_file_replica(in, i)->machine);
        out->replicas[i]->path = text(data_file_replica(in, i)->path);
    }
    return out;
}

static Croft__Import__Siting *siting(struct encoder *encoder, const struct siting *in)
{
    Croft__Import__Siting *out = part(encoder, &croft__import__siting__descriptor);
    out->of_rack = in->level == LOCALITY_RACK;
    out->name = text(in->name);
    out->within = text(in->within);
    return out;
}

void encode_import(struct encoder *encoder, const struct message *in, Croft__Envelope *out)
{
    Croft__Import *body = out->import = part(encoder, &croft__import__descriptor);
    body->n_files = in->import.files->len;
    body->files = pointers(encoder, body->n_files);
    for (size_t i = 0; i < body->n_files; i++)
        body->files[i] = listed_file(encoder, in->import.files->pdata[i]);
    body->source = text(in->import.source);
    body->last = in->import.last;
    body->replaces = in->import.replaces;
    body->n_sitings = in->import.sitings->len;
    body->sitings = pointers(encoder, body->n_sitings);
    for (size_t i = 0; i < body->n_sitings; i++)
        body->sitings[i] = siting(encoder, &g_array_index(in->import.sitings, struct siting, i));
}

void encode_unlist(struct encoder *encoder, const struct message *in, Croft__Envelope *out)
{
    Croft__Unlist *body = out->unlist = part(encoder, &croft__unlist__descriptor);
    body->names = list(encoder, in->unlist.names, name, &body->n_names);
    body->dataset = text(in->unlist.dataset);
    body->machine = text(in->unlist.machine);
}

void encode_task(struct encoder *encoder, const struct message *in, Croft__Envelope *out)
{
    const struct task_message *task = &in->task;
    Croft__Task *body = out->task = part(encoder, &croft__task__descriptor);
    body->verb = (Croft__Task__Verb)task->verb;
    body->name = text(task->name);
    body->number = task->number;
    body->has_cursor = task->cursor != NULL;
    body->cursor = opaque(task->cursor);
    body->has_parameters = body->has_job = task->parameters != NULL;
    if (task->parameters) {
        body->parameters = whole_ad(encoder, task->parameters);
        body->job = whole_ad(encoder, task->job);
    }
    body->n_files = task->files->len;
    body->files = pointers(encoder, body->n_files);
    for (size_t i = 0; i < body->n_files; i++)
        body->files[i] = listed_file(encoder, task->files->pdata[i]);
    body->last = task->last;
}

static Croft__Ranges__Range *range(struct encoder *encoder, const struct range *in)
{
    Croft__Ranges__Range *out = part(encoder, &croft__ranges__range__descriptor);
    out->first = in->first;
    out->count = in->count;
    out->skip = in->skip;
    out->file = text(in->file);
    return out;
}

static Croft__Ranges__Result *result(struct encoder *encoder, const struct result *in)
{
    Croft__Ranges__Result *out = part(encoder, &croft__ranges__result__descriptor);
    out->kind = (Croft__Ranges__Result__Kind)in->kind;
    out->first = in->first;
    out->count = in->count;
    out->n_outputs = in->outputs ? in->outputs->len : 0;
    out->outputs = pointers(encoder, out->n_outputs);
    for (size_t i = 0; i < out->n_outputs; i++) {
        const struct task_output *output = &g_array_index(in->outputs, struct task_output, i);
        out->outputs[i] = part(encoder, &croft__ranges__output__descriptor);
        out->outputs[i]->name = text(output->name);
        out->outputs[i]->size = output->bytes;
        out->outputs[i]->stream = output->stream;
    }
    out->has_complaint = in->complaint != NULL;
    out->complaint = text(in->complaint);
    out->scratch_kib = in->scratch_kib;
    return out;
}

void encode_ranges(struct encoder *encoder, const struct message *in, Croft__Envelope *out)
{
    const struct ranges_message *ranges = &in->ranges;
    Croft__Ranges *body = out->ranges = part(encoder, &croft__ranges__descriptor);
    body->id = claim_id(encoder, ranges->id);
    body->serial = ranges->serial;
    body->wanted = ranges->wanted;
    body->n_results = ranges->results->len;
    body->results = pointers(encoder, body->n_results);
    for (size_t i = 0; i < body->n_results; i++)
        body->results[i] = result(encoder, &g_array_index(ranges->results, struct result, i));
    body->n_ranges = ranges->ranges->len;
    body->ranges = pointers(encoder, body->n_ranges);
    for (size_t i = 0; i < body->n_ranges; i++)
        body->ranges[i] = range(encoder, &g_array_index(ranges->ranges, struct range, i));
    body->is_exhausted = ranges->is_exhausted;
    body->is_void = ranges->is_void;
    body->has_stop_by_ms = ranges->stop_by_ms != NEVER;
    body->stop_by_ms = ranges->stop_by_ms;
}
