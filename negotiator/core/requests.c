/* requests.c: who may send each message, and which part deals with it. */
#include "negotiator/core/requests.h"

#include <inttypes.h>

#include "classad/eval.h"
#include "negotiator/core/actions.h"
#include "negotiator/core/charging.h"
#include "negotiator/core/listing.h"
#include "negotiator/core/parts.h"
#include "negotiator/core/standing.h"
#include "negotiator/core/why/why.h"
#include "queue/event_spool.h"

struct request {
    struct negotiator *negotiator;
    struct peer *peer;
    struct message *message;
    int64_t now_ms;
};

static bool reply(const struct request *request, struct message message)
{
    outbox_post(&request->negotiator->outbox, request->peer->id, message);
    return true;
}

static struct asker asker_of(const struct request *request)
{
    const struct peer *peer = request->peer;
    return (struct asker){peer->user, peer->role == ROLE_ADMINISTRATOR, request->now_ms};
}

static void part_with_machine(struct negotiator *negotiator, struct peer *peer, int64_t now_ms)
{
    struct machine *machine = g_steal_pointer(&peer->machine);
    if (!machine)
        return;
    note(&negotiator->setup.notes, LOG_LEVEL_INFO, "machine %s has left", machine->name);
    machine->peer = 0;
    machine->away_since_ms = now_ms;
    for (size_t i = 0; i < machine->slots->len; i++)
        farm_withdraw(negotiator->farm, machine->slots->pdata[i]);
    debts_check_machine(negotiator->debts, machine);
    claims_machine_left(&negotiator->claims, machine, now_ms);
    farm_tidy(negotiator->farm, machine);
    matcher_stir(negotiator->matcher);
}

/* A startd that has restarted can dial in before its old connection is seen to be dead. */
static void displace_namesake(struct negotiator *negotiator, const char *name, int64_t now_ms)
{
    const struct machine *namesake = g_tree_lookup(negotiator->farm->machines, name);
    if (!namesake || !namesake->peer)
        return;
    char *complaint = g_strdup_printf("another startd has taken the name %s", name);
    outbox_post(&negotiator->outbox, namesake->peer,
                (struct message){.kind = MESSAGE_FAILURE, .failure = complaint});
    part_with_machine(negotiator, g_hash_table_lookup(negotiator->peers, &namesake->peer), now_ms);
}

static bool on_machine(const struct request *request, struct error *err)
{
    struct negotiator *negotiator = request->negotiator;
    const struct machine_message *arrival = &request->message->machine;
    const struct machine *known = g_tree_lookup(negotiator->farm->machines, arrival->name);
    if (known && known->latest_peer > request->peer->id) /* its list of claims is out of date */
        return error_set(err, "%s has joined on a later connection", known->name);
    part_with_machine(negotiator, request->peer, request->now_ms);
    displace_namesake(negotiator, arrival->name, request->now_ms);

    struct machine *machine = farm_machine(negotiator->farm, arrival->name, request->now_ms);
    machine->peer = machine->latest_peer = request->peer->id;
    request->peer->machine = machine;
    g_free(request->peer->host);
    request->peer->host = g_strdup(
        arrival->slots->len ? classad_string_of(arrival->slots->pdata[0], "Machine", "") : "");
    note(&negotiator->setup.notes, LOG_LEVEL_INFO, "machine %s has joined", machine->name);
    reply(request, (struct message){.kind = MESSAGE_WELCOME});

    /* Its claims are settled even if a slot is refused. */
    bool accepted = true;
    for (size_t i = 0; accepted && i < arrival->slots->len; i++)
        accepted = quarantine_advertise(negotiator->quarantine, machine, arrival->slots->pdata[i],
                                        request->now_ms, err);
    claims_compare(&negotiator->claims, machine, arrival->claims, request->now_ms);
    drains_machine_joined(negotiator->drains, machine, request->now_ms);
    farm_tidy(negotiator->farm, machine);
    matcher_stir(negotiator->matcher);
    return accepted;
}

static bool on_slot(const struct request *request, struct error *err)
{
    struct negotiator *negotiator = request->negotiator;
    struct machine *machine = request->peer->machine;
    bool accepted = quarantine_advertise(negotiator->quarantine, machine, request->message->slot,
                                         request->now_ms, err);
    debts_check_machine(negotiator->debts, machine);
    matcher_stir(negotiator->matcher);
    return accepted;
}

static bool on_started(const struct request *request, UNUSED struct error *err)
{
    claims_started(&request->negotiator->claims, request->peer->machine,
                   &request->message->started);
    return true;
}

static bool on_ended(const struct request *request, UNUSED struct error *err)
{
    claims_ended(&request->negotiator->claims, request->peer->machine, &request->message->ended,
                 request->now_ms);
    return true;
}

static bool on_new_cluster(const struct request *request, struct error *err)
{
    struct negotiator *negotiator = request->negotiator;
    struct peer *peer = request->peer;
    if (!peer->submission)
        peer->submission =
            submission_create(negotiator->queue, peer->user, negotiator->farm->sample);
    if (peer->role != ROLE_ADMINISTRATOR)
        submission_restrict(peer->submission, charging_check, negotiator->groups);
    int32_t cluster = 0;
    return submission_new_cluster(peer->submission, &cluster, err) &&
           reply(request, (struct message){.kind = MESSAGE_CLUSTER, .cluster = cluster});
}

static bool on_jobs(const struct request *request, struct error *err)
{
    const struct jobs_message *jobs = &request->message->jobs;
    return submission_add(request->peer->submission, jobs->cluster, jobs->shared, jobs->jobs,
                          request->now_ms, err) &&
           reply(request, (struct message){.kind = MESSAGE_DONE});
}

static bool on_commit(const struct request *request, UNUSED struct error *err)
{
    struct peer *peer = request->peer;
    g_autoptr(GPtrArray) jobs = submission_commit(peer->submission, request->now_ms);
    g_autofree char *sites = submission_warnings(peer->submission);
    GString *warnings = g_string_new(sites);
    g_clear_pointer(&peer->submission, submission_destroy);
    for (size_t i = 0; i < jobs->len; i++)
        claims_follow_status(&request->negotiator->claims, jobs->pdata[i]);
    note(&request->negotiator->setup.notes, LOG_LEVEL_INFO, "%s submitted %u jobs", peer->user,
         jobs->len);
    why_warn(request->negotiator, jobs, request->now_ms, warnings);
    return reply(request,
                 (struct message){.kind = MESSAGE_DONE,
                                  .warnings = g_string_free(warnings, warnings->len == 0)});
}

static bool on_query(const struct request *request, struct error *err)
{
    struct message answer = {.kind = MESSAGE_PAGE};
    struct asker asker = asker_of(request);
    if (listing_page(request->negotiator, &request->message->query, &asker, &answer.page, err))
        return reply(request, answer);
    message_clear(&answer);
    return false;
}

static bool on_act(const struct request *request, UNUSED struct error *err)
{
    struct asker asker = asker_of(request);
    struct page_message page = actions_page(
        &request->negotiator->claims, request->negotiator->groups, &request->message->act, &asker);
    matcher_stir(request->negotiator->matcher);
    return reply(request, (struct message){.kind = MESSAGE_PAGE, .page = page});
}

static bool check_writer(const struct peer *peer, struct error *err)
{
    return peer->role != ROLE_READER ||
           error_set(err, "by ALLOW_WRITE or DENY_WRITE, %s may only read", peer->user);
}

static bool on_task(const struct request *request, struct error *err)
{
    const struct task_message *task = &request->message->task;
    struct message answer = {.kind = MESSAGE_PAGE};
    struct asker asker = asker_of(request);
    if ((task->verb < TASK_SUBMIT || check_writer(request->peer, err)) &&
        tasks_request(request->negotiator->tasks, &asker, &request->peer->task, task, &answer.page,
                      err))
        return reply(request, answer);
    message_clear(&answer);
    return false;
}

static bool on_ranges(const struct request *request, UNUSED struct error *err)
{
    struct ranges_message answer =
        tasks_exchange(request->negotiator->tasks, request->peer->machine,
                       &request->message->ranges, request->now_ms);
    return reply(request, (struct message){MESSAGE_RANGES, .ranges = answer});
}

static bool on_drain(const struct request *request, UNUSED struct error *err)
{
    struct page_message page = drains_order(request->negotiator->drains, &request->message->drain,
                                            request->peer->id, request->now_ms);
    matcher_stir(request->negotiator->matcher);
    return reply(request, (struct message){.kind = MESSAGE_PAGE, .page = page});
}

static bool on_holds(const struct request *request, UNUSED struct error *err)
{
    review_take_holds(request->negotiator->review, request->peer->id, request->message->holds,
                      request->now_ms);
    return true;
}

/* How the log tells of each. */
static const struct {
    const char *words;
    bool has_value;
} adjustments[ADJUSTMENT_COUNT] = {
    [ADJUST_QUOTA] = {"set the quota", true},
    [ADJUST_FRACTION] = {"set the dynamic quota", true},
    [ADJUST_SURPLUS] = {"set the surplus flag", true},
    [ADJUST_RESTORE_QUOTA] = {"restored the quota", false},
    [ADJUST_RESTORE_SURPLUS] = {"restored the surplus flag", false},
    [ADJUST_RESTORE_BOTH] = {"restored the quota and surplus flag", false},
    [ADJUST_DEMAND] = {"set the announced demand", true},
    [ADJUST_PRIORITY] = {"set the real priority", true},
    [ADJUST_FACTOR] = {"set the priority factor", true},
    [ADJUST_RESET_USAGE] = {"reset the accumulated usage", false},
    [ADJUST_DELETE] = {"deleted the record", false},
};

static void note_adjustment(const struct request *request, const struct adjust_message *adjust)
{
    g_autofree char *value =
        adjustments[adjust->what].has_value ? g_strdup_printf(" to %.10g", adjust->value) : NULL;
    note(&request->negotiator->setup.notes, LOG_LEVEL_INFO, "%s %s of %s%s", request->peer->user,
         adjustments[adjust->what].words, adjust->name, value ? value : "");
}

static bool on_adjust(const struct request *request, struct error *err)
{
    struct negotiator *negotiator = request->negotiator;
    const struct adjust_message *adjust = &request->message->adjust;
    bool made = adjust->what < ADJUST_PRIORITY
                    ? quotas_adjust(negotiator->quotas, adjust, request->now_ms, err)
                    : accounts_adjust(negotiator->accounts, adjust, request->now_ms, err);
    if (!made)
        return false;
    note_adjustment(request, adjust);
    matcher_stir(negotiator->matcher);
    return reply(request, (struct message){.kind = MESSAGE_DONE});
}

/* The answer comes from requests_tend_catalogue(). */
static bool on_data(const struct request *request, struct error *err)
{
    struct catalogue *catalogue = request->negotiator->setup.catalogue;
    const struct peer *peer = request->peer;
    if (!catalogue)
        return error_set(err, "this pool keeps no catalogue");
    if (!tasks_allow_change(request->negotiator->tasks, request->message, err)) {
        catalogue_client_left(catalogue, peer->id);
        return false;
    }
    return catalogue_accept(catalogue, peer->id, peer->host, request->message, err);
}

static struct message counts_page(const struct negotiator *negotiator,
                                  const struct catalogue_outcome *outcome)
{
    struct classad *counts = classad_create(negotiator->setup.context);
    classad_set_integer(counts, "Added", outcome->added);
    classad_set_integer(counts, "Changed", outcome->changed);
    classad_set_integer(counts, "Removed", outcome->removed);
    struct message answer = {.kind = MESSAGE_PAGE, .page.ads = classad_array_create()};
    g_ptr_array_add(answer.page.ads, counts);
    return answer;
}

void requests_tend_catalogue(struct negotiator *negotiator)
{
    struct catalogue *catalogue = negotiator->setup.catalogue;
    struct catalogue_outcome outcome;
    if (!catalogue || !catalogue_work(catalogue, negotiator->outbox.writes, &outcome) ||
        tasks_hear_catalogue(negotiator->tasks, &outcome))
        return;
    struct error err;
    struct message answer = {.kind = MESSAGE_DONE};
    if (!catalogue_check(catalogue, &err)) {
        answer = (struct message){.kind = MESSAGE_FAILURE, .failure = error_text(&err)};
        note(&negotiator->setup.notes, LOG_LEVEL_ERROR, "%s", answer.failure);
    } else if (outcome.is_counted) {
        answer = counts_page(negotiator, &outcome);
        note(&negotiator->setup.notes, LOG_LEVEL_INFO,
             "the catalogue's files: %" PRId64 " added, %" PRId64 " changed, %" PRId64 " removed",
             outcome.added, outcome.changed, outcome.removed);
    }
    outbox_post(&negotiator->outbox, outcome.client, answer);
}

bool requests_awaits_merge(const struct negotiator *negotiator, const struct message *message)
{
    const struct catalogue *catalogue = negotiator->setup.catalogue;
    const struct query_message *query = &message->query;
    if (!catalogue || !catalogue_is_merging(catalogue))
        return false;
    if (message->kind != MESSAGE_QUERY)
        return message->kind == MESSAGE_TASK && message->task.verb == TASK_SUBMIT;
    return query->subject == QUERY_DATASETS || query->subject == QUERY_DATASET_FILES ||
           (query->subject == QUERY_FILES && query->selection.owners->len == 0);
}

/* Events that are not yet committed cannot be read. An empty answer leaves only after they are, so
 * the agent that asks again finds them. */
static bool on_want_events(const struct request *request, struct error *err)
{
    struct negotiator *negotiator = request->negotiator;
    struct peer *peer = request->peer;
    peer->written_through = request->message->written_through;
    g_free(peer->address);
    peer->address = agent_address(peer->user, request->message->agent_host);
    calls_note_agent(negotiator->calls, peer->id, peer->address);
    g_ptr_array_remove(negotiator->agents, peer);
    g_autoptr(GPtrArray) events = classad_array_create();
    if (!event_spool_take(negotiator->queue, peer->address, peer->written_through, events, err))
        return false;
    if (events->len > 0 ||
        event_spool_has_news(negotiator->queue, peer->address, peer->written_through))
        return reply(request, (struct message){.kind = MESSAGE_EVENTS,
                                               .events.ads = g_steal_pointer(&events)});
    g_ptr_array_add(negotiator->agents, peer);
    return true;
}

static bool on_call(const struct request *request, struct error *err)
{
    const struct peer *peer = request->peer;
    struct party from = {peer->id, peer->user, peer->role};
    return calls_receive(request->negotiator->calls, from, &request->message->call, request->now_ms,
                         err);
}

static void release_agent(struct negotiator *negotiator, size_t index)
{
    const struct peer *agent = g_ptr_array_remove_index(negotiator->agents, index);
    outbox_post(&negotiator->outbox, agent->id,
                (struct message){.kind = MESSAGE_EVENTS, .events.ads = classad_array_create()});
}

void requests_announce_events(struct negotiator *negotiator)
{
    if (negotiator->announced_event == negotiator->queue->counters.event)
        return;
    negotiator->announced_event = negotiator->queue->counters.event;
    for (size_t i = negotiator->agents->len; i-- > 0;) {
        const struct peer *agent = negotiator->agents->pdata[i];
        if (event_spool_has_news(negotiator->queue, agent->address, agent->written_through))
            release_agent(negotiator, i);
    }
}

void requests_release_agents(struct negotiator *negotiator)
{
    for (size_t i = negotiator->agents->len; i-- > 0;)
        release_agent(negotiator, i);
}

static gboolean is_submitting(UNUSED void *id, void *peer, UNUSED void *arg)
{
    return ((const struct peer *)peer)->submission || ((const struct peer *)peer)->task;
}

bool requests_peer_is_submitting(const struct negotiator *negotiator, peer_id id)
{
    return is_submitting(&id, g_hash_table_lookup(negotiator->peers, &id), NULL);
}

int64_t requests_submitted_bytes(const struct negotiator *negotiator, peer_id id)
{
    const struct peer *peer = g_hash_table_lookup(negotiator->peers, &id);
    return peer->submission ? submission_bytes(peer->submission) : 0;
}

bool requests_anyone_is_submitting(const struct negotiator *negotiator)
{
    return g_hash_table_find(negotiator->peers, is_submitting, NULL) != NULL;
}

bool requests_peer_is_machine(const struct negotiator *negotiator, peer_id id)
{
    const struct peer *peer = g_hash_table_lookup(negotiator->peers, &id);
    return peer->machine != NULL;
}

bool requests_peer_is_calling(const struct negotiator *negotiator, peer_id id)
{
    return calls_peer_is_waiting(negotiator->calls, id);
}

void requests_peer_left(struct negotiator *negotiator, struct peer *peer, int64_t now_ms)
{
    g_ptr_array_remove(negotiator->agents, peer);
    tasks_drop_upload(negotiator->tasks, &peer->task);
    calls_peer_left(negotiator->calls, peer->id);
    if (negotiator->setup.catalogue)
        catalogue_client_left(negotiator->setup.catalogue, peer->id);
    review_peer_left(negotiator->review, peer->id);
    if (drains_peer_left(negotiator->drains, peer->id))
        matcher_stir(negotiator->matcher);
    part_with_machine(negotiator, peer, now_ms);
}

enum sender {
    ADMINISTRATOR, /* first, so that a row that does not say is strict */
    ANYONE,
    PERSON,    /* anyone but a machine */
    WRITER,    /* a person who is not just a reader */
    SUBMITTER, /* a writer who has begun a submission */
    HOST,      /* a machine, or an administrator, as which the local startd runs */
    MACHINE,   /* a host that has announced its machine */
};

static const struct {
    bool (*handle)(const struct request *request, struct error *err);
    enum sender from;
    const char *deed; /* for a refusal */
} handlers[MESSAGE_KIND_COUNT] = {
    [MESSAGE_MACHINE] = {on_machine, HOST, .deed = "add a machine"},
    [MESSAGE_SLOT] = {on_slot, .from = MACHINE},
    [MESSAGE_STARTED] = {on_started, .from = MACHINE},
    [MESSAGE_ENDED] = {on_ended, .from = MACHINE},
    [MESSAGE_NEW_CLUSTER] = {on_new_cluster, WRITER, .deed = "submit jobs"},
    [MESSAGE_JOBS] = {on_jobs, .from = SUBMITTER},
    [MESSAGE_COMMIT] = {on_commit, .from = SUBMITTER},
    [MESSAGE_QUERY] = {on_query, .from = ANYONE},
    [MESSAGE_ACT] = {on_act, WRITER, .deed = "act on jobs"},
    [MESSAGE_ADJUST] = {on_adjust, ADMINISTRATOR, .deed = "change quotas or priorities"},
    [MESSAGE_DRAIN] = {on_drain, ADMINISTRATOR, .deed = "drain machines"},
    [MESSAGE_HOLDS] = {on_holds, ADMINISTRATOR, .deed = "hold room"},
    [MESSAGE_CALL] = {on_call, .from = ANYONE},
    [MESSAGE_HARVEST] = {on_data, .from = MACHINE},
    [MESSAGE_IMPORT] = {on_data, ADMINISTRATOR, .deed = "change the catalogue"},
    [MESSAGE_UNLIST] = {on_data, ADMINISTRATOR, .deed = "change the catalogue"},
    [MESSAGE_WANT_EVENTS] = {on_want_events, PERSON, .deed = "read jobs' events"},
    [MESSAGE_TASK] = {on_task, PERSON, .deed = "deal with tasks"},
    [MESSAGE_RANGES] = {on_ranges, .from = MACHINE},
    [MESSAGE_RECONFIG] = {.from = ADMINISTRATOR, .deed = "reconfigure the pool"},
};

static bool check_sender(const struct peer *peer, enum sender from, const char *deed,
                         struct error *err)
{
    bool is_administrator = peer->role == ROLE_ADMINISTRATOR,
         is_machine = peer->role == ROLE_MACHINE;
    if (from == ADMINISTRATOR && !is_administrator)
        return error_set(err, "only an administrator may %s", deed ? deed : "send that message");
    if (from == HOST && !is_administrator && !is_machine)
        return error_set(err, "only a machine or an administrator may %s", deed);
    if ((from == PERSON || from == WRITER) && is_machine)
        return error_set(err, "a machine may not %s", deed);
    if (from == WRITER && !check_writer(peer, err))
        return false;
    if (from == MACHINE && !peer->machine)
        return error_set(err, "only a machine may send that message");
    return from != SUBMITTER || peer->submission || error_set(err, "no submission is under way");
}

bool requests_handle(struct negotiator *negotiator, struct peer *peer, struct message *message,
                     int64_t now_ms, struct error *err)
{
    if (!check_sender(peer, handlers[message->kind].from, handlers[message->kind].deed, err) ||
        (peer->role == ROLE_MACHINE && !standing_check_machine(peer->user, message, err)))
        return false;
    if (!handlers[message->kind].handle)
        return error_set(err, "that message is not one for the negotiator");
    return handlers[message->kind].handle(&(struct request){negotiator, peer, message, now_ms},
                                          err);
}
