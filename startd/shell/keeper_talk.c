#include "startd/shell/keeper_talk.h"

#include "classad/files.h"
#include "common/host.h"
#include "common/nodes.h"
#include "common/slot_ad.h"
#include "startd/keeper/protocol.h"
#include "startd/launch/company.h"
#include "startd/shell/gateway.h"
#include "startd/shell/pilots.h"
#include "startd/shell/porters.h"

static const enum claim_outcome outcomes[] = {
    [KEEPER__OUTCOME__EXITED] = CLAIM_EXITED,   [KEEPER__OUTCOME__SIGNALLED] = CLAIM_SIGNALLED,
    [KEEPER__OUTCOME__EVICTED] = CLAIM_EVICTED, [KEEPER__OUTCOME__REFUSED] = CLAIM_REFUSED,
    [KEEPER__OUTCOME__FAILED] = CLAIM_FAILED,
};

/* What the keeper keeps for the next startd: the identity's text, a NUL, and the CLAIM. */
static GString *encode_record(const struct wire *wire, const struct run_order *order)
{
    struct message message = {.kind = MESSAGE_CLAIM, .claim = order->claim};
    g_autoptr(GBytes) claim = wire_encode(wire, &message);
    GString *record = g_string_new(NULL);
    classad_encode(record, order->identity);
    g_string_append_c(record, '\0');
    g_string_append_len(record, g_bytes_get_data(claim, NULL), (gssize)g_bytes_get_size(claim));
    return record;
}

/* Returns the identity, or NULL if the record is damaged. `claim` is to be cleared either way. */
static struct classad *decode_record(const struct wire *wire, ProtobufCBinaryData record,
                                     struct message *claim)
{
    const uint8_t *nul = record.len ? memchr(record.data, '\0', record.len) : NULL;
    if (!nul)
        return NULL;
    size_t text_length = nul - record.data;
    struct message decoded;
    struct error err;
    if (!wire_decode(wire, nul + 1, record.len - text_length - 1, &decoded, &err))
        return NULL;
    *claim = decoded;
    struct classad_error fault;
    return claim->kind == MESSAGE_CLAIM
               ? classad_decode(wire->context, (const char *)record.data, text_length, &fault)
               : NULL;
}

/* A later identity, or NULL. */
static struct classad *decode_amendment(const struct wire *wire, const Keeper__Job *job)
{
    struct classad_error fault;
    const char *text = (const char *)job->amendment.data;
    return job->amendment.len ? classad_decode(wire->context, text, job->amendment.len, &fault)
                              : NULL;
}

static bool send_request(const struct keeper_talk *talk, const Keeper__Request *request)
{
    g_autoptr(GByteArray) bytes = keeper_pack(&request->base);
    if (bytes->len > FRAME_LIMIT_BYTES)
        return false;
    link_send(talk->link, bytes->data, bytes->len);
    return true;
}

/* Of Keeper__File, which borrow their text. */
static GPtrArray *files_of(const struct launch *launch)
{
    GPtrArray *files = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < launch->files->len; i++) {
        struct launch_file wanted = g_array_index(launch->files, struct launch_file, i);
        Keeper__File file = KEEPER__FILE__INIT;
        file.name = (char *)wanted.name;
        file.content = wanted.content;
        g_ptr_array_add(files, g_memdup2(&file, sizeof file));
    }
    return files;
}

static Keeper__Run run_of(const struct launch *launch)
{
    Keeper__Run run = KEEPER__RUN__INIT;
    run.directory = launch->directory;
    run.arguments = launch->arguments;
    run.n_arguments = g_strv_length(launch->arguments);
    run.environment = launch->environment;
    run.n_environment = g_strv_length(launch->environment);
    run.input = launch->input;
    run.output = launch->output;
    run.error = launch->error;
    run.stop_signal = launch->stop_signal;
    run.owner = launch->owner;
    run.uid_domain = launch->uid_domain;
    run.has_run_as_owner = run.has_cpus = run.has_memory_mib = true;
    run.run_as_owner = launch->run_as_owner;
    run.cpus = launch->cpus;
    run.memory_mib = launch->memory_mib;
    run.affinity = (uint32_t *)launch->affinity->data;
    run.n_affinity = launch->affinity->len;
    return run;
}

static char *claim_text(const struct claim_message *claim)
{
    return porter_claim_text(claim->id, job_node(claim->job));
}

static bool send_run(const struct keeper_talk *talk, const struct run_order *order,
                     const struct launch *launch, struct error *err)
{
    g_autoptr(GString) record = encode_record(&talk->wire, order);
    Keeper__Id id = keeper_id_from(order->claim.id);
    g_autoptr(GPtrArray) files = files_of(launch);
    Keeper__Run run = run_of(launch);
    run.id = &id;
    run.record = (ProtobufCBinaryData){record->len, (uint8_t *)record->str};
    run.files = (Keeper__File **)files->pdata;
    run.n_files = files->len;
    run.unattended_ms = order->unattended_ms;
    const struct host_settings *host = &talk->settings->host;
    g_autofree char *claim = launch->cargo ? claim_text(&order->claim) : NULL;
    g_autoptr(Keeper__Errand) before =
        launch->cargo ? porter_errand_to_fetch(host, claim, launch->cargo) : NULL;
    g_autoptr(Keeper__Errand) after =
        launch->cargo ? porter_errand_to_deliver(host, claim, launch->cargo) : NULL;
    run.before = before;
    run.after = after;

    Keeper__Request request = KEEPER__REQUEST__INIT;
    request.what_case = KEEPER__REQUEST__WHAT_RUN;
    request.run = &run;
    return send_request(talk, &request) || error_set(err, "the job's ad is too large to start");
}

/* Our own programs need the libraries that we found. */
static struct launch *launch_with_helpers(const struct keeper_talk *talk,
                                          const struct claim_message *claim,
                                          struct launch_request request, enum hold_code *hold,
                                          struct error *err)
{
    bool has_usher = company_needs_usher(claim->job);
    g_autofree char *usher = has_usher ? host_program_path("usher") : NULL;
    g_autofree char *rsh = has_usher ? host_program_path("rsh") : NULL;
    g_autofree char *gateway = has_usher ? gateway_path(&talk->settings->host) : NULL;
    g_autofree char *text = has_usher ? claim_text(claim) : NULL;
    request.helpers = (struct launch_helpers){usher, rsh, gateway, text};
    struct launch *launch = launch_create(&request, hold, err);
    bool has_pilot = launch && pilots_board(launch, claim, talk->settings);
    const char *libraries = g_getenv("LD_LIBRARY_PATH");
    if (launch && libraries && (has_usher || has_pilot))
        launch->environment =
            g_environ_setenv(launch->environment, "LD_LIBRARY_PATH", libraries, false);
    return launch;
}

static void run_job(const struct keeper_talk *talk, const struct run_order *order, int64_t now_ms)
{
    const struct claim_message *claim = &order->claim;
    g_autofree char *scratch_dir = keeper_scratch_path(&talk->settings->host, claim->id);
    struct slot_claim tenant = {claim->id.job, claim->job, &claim->portion, order->identity,
                                now_ms};
    OWNED(classad) *slot = slot_ad_claimed(order->slot, talk->wire.kinds, &tenant);
    classad_set_string(slot, "CondorScratchDir", scratch_dir);

    struct error err;
    enum hold_code hold = HOLD_FAILED_TO_CREATE_PROCESS;
    struct launch_request request = {claim->job, slot, scratch_dir, now_ms,
                                     .settings = talk->settings->launch};
    OWNED(launch) *launch = launch_with_helpers(talk, claim, request, &hold, &err);
    if (launch && send_run(talk, order, launch, &err))
        return;
    struct ended_message failure = {
        .id = claim->id,
        .at_ms = now_ms,
        .outcome = CLAIM_FAILED,
        .code = (int32_t)hold,
        .reason = err.cause,
    };
    startd_job_ended(talk->core, &failure);
}

static void send_amendment(const struct keeper_talk *talk, const struct record_order *order)
{
    g_autoptr(GString) text = g_string_new(NULL);
    classad_encode(text, order->identity);
    Keeper__Id id = keeper_id_from(order->id);
    Keeper__Amendment amendment = KEEPER__AMENDMENT__INIT;
    amendment.id = &id;
    amendment.text = (ProtobufCBinaryData){text->len, (uint8_t *)text->str};
    Keeper__Request request = KEEPER__REQUEST__INIT;
    request.what_case = KEEPER__REQUEST__WHAT_AMEND;
    request.amend = &amendment;
    send_request(talk, &request);
}

static void send_cut_off(const struct keeper_talk *talk, int64_t cut_off_ms)
{
    Keeper__Request request = KEEPER__REQUEST__INIT;
    request.what_case = KEEPER__REQUEST__WHAT_UNATTENDED_SINCE_MS;
    request.unattended_since_ms = cut_off_ms;
    send_request(talk, &request);
}

static void send_order(const struct keeper_talk *talk, const struct startd_action *action)
{
    static const Keeper__Request__WhatCase cases[] = {
        [STARTD_INTERRUPT] = KEEPER__REQUEST__WHAT_INTERRUPT,
        [STARTD_KILL] = KEEPER__REQUEST__WHAT_KILL,
        [STARTD_SUSPEND] = KEEPER__REQUEST__WHAT_SUSPEND,
        [STARTD_CONTINUE] = KEEPER__REQUEST__WHAT_RESUME,
        [STARTD_MEASURE] = KEEPER__REQUEST__WHAT_MEASURE,
        [STARTD_MEASURE_WITH_DISK] = KEEPER__REQUEST__WHAT_MEASURE_WITH_DISK,
        [STARTD_FORGET] = KEEPER__REQUEST__WHAT_FORGET,
    };
    Keeper__Id id = keeper_id_from(action->id);
    Keeper__Request request = KEEPER__REQUEST__INIT;
    request.what_case = cases[action->kind];
    request.interrupt = &id; /* all of these cases share the one pointer of a union */
    send_request(talk, &request);
}

void keeper_talk_perform(const struct keeper_talk *talk, const struct startd_action *action,
                         int64_t now_ms)
{
    if (action->kind == STARTD_RUN)
        run_job(talk, &action->run, now_ms);
    else if (action->kind == STARTD_RECORD)
        send_amendment(talk, &action->record);
    else if (action->kind == STARTD_LEASES)
        send_cut_off(talk, action->cut_off_ms);
    else
        send_order(talk, action);
}

void keeper_talk_answer(const struct keeper_talk *talk, const struct call_message *ring)
{
    Keeper__Id id = keeper_id_from(ring->id);
    g_autoptr(Keeper__Errand) errand = porter_errand_to_answer(&talk->settings->host, ring);
    Keeper__Visit visit = KEEPER__VISIT__INIT;
    visit.id = &id;
    visit.errand = errand;
    Keeper__Request request = KEEPER__REQUEST__INIT;
    request.what_case = KEEPER__REQUEST__WHAT_VISIT;
    request.visit = &visit;
    send_request(talk, &request);
}

static void hear_result(const struct keeper_talk *talk, struct claim_id id,
                        const Keeper__Result *result)
{
    bool known =
        result->outcome >= KEEPER__OUTCOME__EXITED && result->outcome < G_N_ELEMENTS(outcomes);
    struct ended_message ended = {
        .id = id,
        .at_ms = result->at_ms,
        .outcome = known ? outcomes[result->outcome] : CLAIM_EVICTED,
        .code = result->code,
        .subcode = result->subcode,
        .reason = result->reason,
        .user_cpu_ms = result->user_cpu_ms,
        .system_cpu_ms = result->system_cpu_ms,
        .peak_memory_kib = result->peak_memory_kib,
        .input_bytes = result->input_bytes,
        .output_bytes = result->output_bytes,
    };
    startd_job_ended(talk->core, &ended);
}

static void hear_state(const struct keeper_talk *talk, const Keeper__Job *job)
{
    struct claim_id id = keeper_id_to(job->id);
    if (job->has_started_ms) {
        g_autofree char *scratch_dir = keeper_scratch_path(&talk->settings->host, id);
        startd_job_started(talk->core, id, scratch_dir, job->started_ms);
    }
    if (job->result)
        hear_result(talk, id, job->result);
}

static void hear_held(const struct keeper_talk *talk, const Keeper__Job *job)
{
    AUTO_MESSAGE message = {0};
    OWNED(classad) *identity = decode_record(&talk->wire, job->record, &message);
    OWNED(classad) *amended = identity ? decode_amendment(&talk->wire, job) : NULL;
    startd_adopt(talk->core, keeper_id_to(job->id), identity ? &message.claim : NULL,
                 amended ? amended : identity);
    hear_state(talk, job);
}

static void hear_usage(const struct keeper_talk *talk, const Keeper__Usage *said, int64_t now_ms)
{
    struct job_usage usage = {now_ms, said->cpu_ms, said->resident_kib, said->image_kib,
                              said->disk_kib};
    startd_job_measured(talk->core, keeper_id_to(said->id), &usage);
}

bool keeper_talk_hear(const struct keeper_talk *talk, const uint8_t *bytes, size_t length,
                      int64_t now_ms)
{
    g_autoptr(Keeper__Report) report = keeper__report__unpack(NULL, length, bytes);
    switch (report ? report->what_case : KEEPER__REPORT__WHAT__NOT_SET) {
    case KEEPER__REPORT__WHAT_HELD:
        hear_held(talk, report->held);
        return true;
    case KEEPER__REPORT__WHAT_READY_UNATTENDED_SINCE_MS:
        startd_keeper_ready(talk->core, report->ready_unattended_since_ms, now_ms);
        return true;
    case KEEPER__REPORT__WHAT_CHANGED:
        hear_state(talk, report->changed);
        return true;
    case KEEPER__REPORT__WHAT_USAGE:
        hear_usage(talk, report->usage, now_ms);
        return true;
    case KEEPER__REPORT__WHAT_CLOSING:
        startd_keeper_lost(talk->core, now_ms);
        return true;
    default:
        return false;
    }
}
