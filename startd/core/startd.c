#include "startd/core/startd.h"

#include "startd/core/bulletin.h"
#include "startd/core/conduct.h"

static struct claim *find_claim(const struct startd *startd, struct claim_id id)
{
    return roll_find(&startd->claims, id);
}

static struct claim *find_live_claim(const struct startd *startd, struct claim_id id)
{
    struct claim *claim = find_claim(startd, id);
    return claim && claim->phase != CLAIM_OVER ? claim : NULL;
}

static struct slot *find_slot(const struct startd *startd, const char *name)
{
    for (guint i = 0; i < startd->slots->len; i++)
        if (g_ascii_strcasecmp(slot_name(startd->slots->pdata[i]), name) == 0)
            return startd->slots->pdata[i];
    return NULL;
}

static void clear_action(void *element)
{
    struct startd_action *action = element;
    if (action->kind == STARTD_SEND)
        message_clear(&action->message);
    if (action->kind == STARTD_RUN) {
        message_clear(&(struct message){.kind = MESSAGE_CLAIM, .claim = action->run.claim});
        classad_release(action->run.slot);
        classad_release(action->run.identity);
    }
    if (action->kind == STARTD_RECORD)
        classad_release(action->record.identity);
}

static void note_claim(const struct startd *startd, const struct claim *claim, const char *what,
                       const char *reason)
{
    note(&startd->notes, LOG_LEVEL_INFO, "job %d.%d, attempt %d, %s: %s", claim->id.job.cluster,
         claim->id.job.proc, claim->id.attempt, what, reason);
}

/* Advertising */

static void update_slots(struct startd *startd, int64_t now_ms)
{
    for (guint i = 0; i < startd->slots->len; i++)
        slot_update(startd->slots->pdata[i], &startd->readings, startd->keeper_lost, now_ms);
    startd->update_ms = now_ms + MAX(startd->settings->update_interval_ms, MS_PER_S);
}

static bool is_open(const struct startd *startd)
{
    return startd->departure.stage == DEPARTURE_OPEN;
}

static void advertise_slot(struct startd *startd, const struct slot *slot)
{
    if (!is_open(startd))
        return;
    struct classad *ad = classad_retain(slot_advertised(slot));
    tell(startd, (struct message){.kind = MESSAGE_SLOT, .slot = ad});
}

static void advertise_slots(struct startd *startd, int64_t now_ms)
{
    update_slots(startd, now_ms);
    for (guint i = 0; i < startd->slots->len; i++)
        advertise_slot(startd, startd->slots->pdata[i]);
}

void startd_publish(struct startd *startd, const GPtrArray *bulletins, int64_t now_ms)
{
    g_autoptr(GHashTable) changed = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < startd->slots->len; i++) {
        struct slot *slot = startd->slots->pdata[i];
        OWNED(classad) *ad = bulletins_merge(bulletins, slot_description(slot), startd->kinds,
                                             &startd->notes, now_ms);
        if (!slot_publish(slot, ad))
            continue;
        slot_update(slot, &startd->readings, startd->keeper_lost, now_ms);
        advertise_slot(startd, slot);
        g_hash_table_add(changed, slot);
    }
    ROLL_EACH(entry, &startd->claims)
        if (g_hash_table_contains(changed, entry->claim->tenancy.slot))
            conduct_slot_changed(startd, entry->claim, now_ms);
}

static void announce_machine(struct startd *startd, int64_t now_ms)
{
    struct machine_message machine = {
        .name = g_strdup(startd->name),
        .slots = classad_array_create(),
        .claims = g_array_new(false, false, sizeof(struct claim_id)),
    };
    update_slots(startd, now_ms);
    for (guint i = 0; is_open(startd) && i < startd->slots->len; i++)
        g_ptr_array_add(machine.slots, classad_retain(slot_advertised(startd->slots->pdata[i])));
    ROLL_EACH(entry, &startd->claims)
        g_array_append_vals(machine.claims, &entry->claim->id, 1);
    tell(startd, (struct message){.kind = MESSAGE_MACHINE, .machine = machine});
    startd->unwelcomed += in_touch(startd);

    ROLL_EACH(entry, &startd->claims) {
        const struct claim *claim = entry->claim;
        report_start(startd, claim);
        if (claim->phase == CLAIM_OVER)
            tell(startd, claim_ended_message(claim));
    }
}

/* Ending */

static void end_claim(struct startd *startd, struct claim *claim,
                      const struct ended_message *result)
{
    int64_t due_ms = claim->due_ms;
    claim_end(claim, result);
    conduct_ended(startd, due_ms);
    if (claim->result.reason)
        note_claim(startd, claim, "ended", claim->result.reason);
    tell(startd, claim_ended_message(claim));
}

static void end_without_job(struct startd *startd, struct claim *claim, enum claim_outcome outcome,
                            const char *reason, int64_t now_ms)
{
    struct ended_message result = {.at_ms = now_ms, .outcome = outcome, .reason = (char *)reason};
    end_claim(startd, claim, &result);
}

/* Leaving */

static void enter_next_stage(struct startd *startd, int64_t now_ms)
{
    enum departure_stage stage = ++startd->departure.stage;
    if (stage == DEPARTURE_GONE) {
        emit(startd, (struct startd_action){.kind = STARTD_LEAVE});
        return;
    }
    if (stage == DEPARTURE_CLOSED)
        announce_machine(startd, now_ms);
    struct evict_message evict = {.manner = stage == DEPARTURE_CLOSED ? EVICT_QUICK : EVICT_FAST,
                                  .reason = (char *)"the machine's time is up"};
    ROLL_EACH(entry, &startd->claims)
        if (entry->claim->phase != CLAIM_OVER)
            conduct_evict(startd, entry->claim, &evict, now_ms);
}

static void review_departure(struct startd *startd, int64_t now_ms)
{
    struct departure *departure = &startd->departure;
    bool is_empty = startd->claims.count == 0;
    departure->idle_since_ms = is_empty ? MIN(departure->idle_since_ms, now_ms) : NEVER;
    while (departure_due_ms(departure) <= now_ms)
        enter_next_stage(startd, now_ms);
    if (is_open(startd) || departure->stage == DEPARTURE_GONE || !is_empty || startd->unwelcomed)
        return;
    departure->stage = DEPARTURE_KILLING;
    enter_next_stage(startd, now_ms);
}

/* News of the negotiator */

/* The keeper must know, since it sees the leases out if the startd dies. */
static void set_cut_off(struct startd *startd, int64_t cut_off_ms)
{
    startd->cut_off_ms = cut_off_ms;
    emit(startd, (struct startd_action){.kind = STARTD_LEASES, .cut_off_ms = cut_off_ms});
}

/* A connection alone renews nothing: it may break before the negotiator has heard MACHINE. */
static void receive_welcome(struct startd *startd, int64_t now_ms)
{
    startd->unwelcomed -= startd->unwelcomed > 0;
    set_cut_off(startd, NEVER);
    conduct_review(startd, now_ms);
}

static void run_job(struct startd *startd, struct claim *claim, struct slot *slot,
                    struct claim_message *offer, int64_t now_ms)
{
    claim->job = classad_retain(offer->job);
    claim->identity = slot_carve(slot, offer, &claim->tenancy, now_ms);
    claim->kept = true;
    struct run_order run = {
        .claim = *offer,
        .slot = classad_retain(slot_advertised(slot)),
        .identity = classad_retain(claim->identity),
        .unattended_ms = claim_lease_kill_ms(claim),
    };
    *offer = (struct claim_message){0};
    emit(startd, (struct startd_action){.kind = STARTD_RUN, .run = run});
}

static void receive_claim(struct startd *startd, struct claim_message *offer, int64_t now_ms)
{
    if (find_claim(startd, offer->id))
        return;
    struct claim *claim = roll_add(&startd->claims, offer->id);
    struct slot *slot = is_open(startd) ? find_slot(startd, offer->slot) : NULL;
    g_autofree char *objection = slot ? slot_objection(slot, offer, now_ms)
                                      : g_strdup_printf("%s has no such slot", startd->name);
    if (objection)
        end_without_job(startd, claim, CLAIM_REFUSED, objection, now_ms);
    else
        run_job(startd, claim, slot, offer, now_ms);
}

static void receive_stop(struct startd *startd, struct claim_id id, int64_t now_ms)
{
    struct claim *claim = find_claim(startd, id);
    if (claim)
        conduct_stop(startd, claim, "the negotiator stopped the job", now_ms);
    else
        end_without_job(startd, roll_add(&startd->claims, id), CLAIM_EVICTED,
                        "the machine does not have the job", now_ms);
}

static void receive_evict(struct startd *startd, const struct evict_message *evict, int64_t now_ms)
{
    struct claim *claim = find_live_claim(startd, evict->id);
    if (claim)
        conduct_evict(startd, claim, evict, now_ms);
}

static void receive_forget(struct startd *startd, struct claim_id id)
{
    struct claim *claim = find_claim(startd, id);
    if (!claim || claim->phase != CLAIM_OVER)
        return;
    if (claim->kept)
        order(startd, STARTD_FORGET, claim);
    roll_remove(&startd->claims, id);
}

void startd_receive(struct startd *startd, struct message *message, int64_t now_ms)
{
    if (message->kind == MESSAGE_FAILURE)
        note(&startd->notes, LOG_LEVEL_ERROR, "the negotiator says: %s", message->failure);
    if (!in_touch(startd))
        return;
    if (message->kind == MESSAGE_WELCOME)
        receive_welcome(startd, now_ms);
    else if (message->kind == MESSAGE_CLAIM)
        receive_claim(startd, &message->claim, now_ms);
    else if (message->kind == MESSAGE_STOP)
        receive_stop(startd, message->stop, now_ms);
    else if (message->kind == MESSAGE_EVICT)
        receive_evict(startd, &message->evict, now_ms);
    else if (message->kind == MESSAGE_FORGET)
        receive_forget(startd, message->forget);
    review_departure(startd, now_ms);
}

void startd_connected(struct startd *startd, int64_t now_ms)
{
    startd->connected = true;
    if (in_touch(startd))
        announce_machine(startd, now_ms);
}

void startd_disconnected(struct startd *startd, int64_t now_ms)
{
    if (startd->cut_off_ms == NEVER)
        set_cut_off(startd, now_ms);
    startd->connected = false;
    startd->unwelcomed = 0;
    ROLL_EACH(entry, &startd->claims)
        conduct_cut_off(startd, entry->claim, now_ms);
    conduct_review(startd, now_ms);
    review_departure(startd, now_ms);
}

/* News of the keeper */

void startd_adopt(struct startd *startd, struct claim_id id, const struct claim_message *offer,
                  const struct classad *identity)
{
    struct claim *claim = find_claim(startd, id);
    if (!claim) {
        claim = roll_add(&startd->claims, id);
        struct slot *slot = offer ? find_slot(startd, offer->slot) : NULL;
        if (slot)
            slot_restore(slot, &offer->portion, identity, &claim->tenancy);
        claim->job = offer ? classad_retain(offer->job) : NULL;
        claim->identity = identity ? classad_flatten(identity) : NULL;
        claim_recall(claim);
    }
    claim->kept = true;
    claim->unconfirmed = false;
}

static void settle_claim(struct startd *startd, struct claim *claim, int64_t now_ms)
{
    if (claim->phase == CLAIM_OVER)
        return;
    if (claim->unconfirmed)
        end_without_job(startd, claim, CLAIM_EVICTED, "the keeper ended before it got the job",
                        now_ms);
    else if (claim->tenancy.slot || claim->phase >= CLAIM_VACATING)
        conduct_resume(startd, claim, now_ms);
    else
        conduct_stop(startd, claim, "the machine no longer has the job's slot", now_ms);
}

void startd_keeper_ready(struct startd *startd, int64_t unattended_since_ms, int64_t now_ms)
{
    startd->keeper_lost = false;
    set_cut_off(startd, startd->informed ? startd->cut_off_ms
                                         : MIN(startd->cut_off_ms, unattended_since_ms));
    ROLL_EACH(entry, &startd->claims)
        settle_claim(startd, entry->claim, now_ms);
    if (startd->informed) {
        advertise_slots(startd, now_ms);
    } else {
        startd->informed = true;
        announce_machine(startd, now_ms);
    }
    conduct_review(startd, now_ms);
    review_departure(startd, now_ms);
}

void startd_keeper_lost(struct startd *startd, int64_t now_ms)
{
    startd->keeper_lost = true;
    ROLL_EACH(entry, &startd->claims)
        entry->claim->unconfirmed = true;
    advertise_slots(startd, now_ms);
}

void startd_job_started(struct startd *startd, struct claim_id id, const char *scratch_dir,
                        int64_t at_ms)
{
    struct claim *claim = find_live_claim(startd, id);
    if (!claim || claim->started_ms != NEVER)
        return;
    claim->started_ms = at_ms;
    if (scratch_dir && claim->identity) {
        struct classad *shared = claim->identity;
        claim->identity = classad_copy(shared);
        classad_release(shared);
        classad_set_string(claim->identity, "CondorScratchDir", scratch_dir);
    }
    report_start(startd, claim);
    conduct_started(startd, claim);
}

void startd_job_measured(struct startd *startd, struct claim_id id, const struct job_usage *usage)
{
    struct claim *claim = find_live_claim(startd, id);
    if (claim)
        conduct_measured(startd, claim, usage);
}

void startd_job_ended(struct startd *startd, const struct ended_message *result)
{
    struct claim *claim = find_live_claim(startd, result->id);
    if (claim)
        end_claim(startd, claim, result);
}

/* The core itself */

/* As in HTCondor, a name without an @ is completed by the host's. */
static char *full_name(const char *configured, const char *host)
{
    if (!configured)
        return g_strdup(host);
    return strchr(configured, '@') ? g_strdup(configured)
                                   : g_strconcat(configured, "@", host, NULL);
}

struct startd *startd_create(const struct startd_setup *setup, int64_t now_ms, struct error *err)
{
    const struct startd_settings *settings = &setup->settings->startd;
    OWNED(stock) *stock = stock_create(setup, err);
    g_autoptr(GArray) plans = stock ? division_plan(settings, stock, err) : NULL;
    struct seating *seating = NULL;
    if (!plans || !seating_create(setup, stock, &seating, err))
        return NULL;

    struct startd *startd = g_new(struct startd, 1);
    *startd = (struct startd){
        .settings = settings,
        .kinds = setup->kinds,
        .notes = setup->notes,
        .name = full_name(settings->name, setup->machine.name),
        .readings = setup->readings,
        .slots = g_ptr_array_new_with_free_func((GDestroyNotify)slot_destroy),
        .seating = seating,
        .outbox = g_array_new(false, false, sizeof(struct startd_action)),
        .departure = departure_plan(settings, now_ms),
        .cut_off_ms = now_ms,
        .due_ms = NEVER,
    };
    g_array_set_clear_func(startd->outbox, clear_action);

    struct advertiser advertiser = {setup,      stock,  startd->name,
                                    plans->len, now_ms, startd->departure.ends_ms[DEPARTURE_OPEN]};
    for (guint i = 0; i < plans->len; i++)
        g_ptr_array_add(
            startd->slots,
            slot_create(&advertiser, &g_array_index(plans, struct slot_plan, i), seating));
    update_slots(startd, now_ms);
    return startd;
}

void startd_destroy(struct startd *startd)
{
    if (!startd)
        return;
    g_array_unref(startd->outbox);
    roll_finish(&startd->claims);
    g_ptr_array_unref(startd->slots);
    seating_destroy(startd->seating);
    g_free(startd->name);
    g_free(startd);
}

GArray *startd_outbox(struct startd *startd)
{
    return startd->outbox;
}

int64_t startd_next_work_ms(const struct startd *startd)
{
    int64_t due_ms = MIN(startd->due_ms, departure_due_ms(&startd->departure));
    return startd->updates_paused ? due_ms : MIN(startd->update_ms, due_ms);
}

void startd_work(struct startd *startd, int64_t now_ms)
{
    if (startd->due_ms <= now_ms)
        conduct_review(startd, now_ms);
    if (startd->update_ms <= now_ms && !startd->updates_paused)
        advertise_slots(startd, now_ms);
    review_departure(startd, now_ms);
}

void startd_pause_updates(struct startd *startd, bool paused)
{
    startd->updates_paused = paused;
}

void startd_observe(struct startd *startd, struct machine_readings readings)
{
    startd->readings = readings;
}
