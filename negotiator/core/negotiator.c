#include "negotiator/core/negotiator.h"

#include "negotiator/core/parts.h"
#include "negotiator/core/patrol.h"

/* Jobs sorted or tried in one step: a few milliseconds' worth. */
enum {
    WORK_BUDGET = 500,
    STORED_CLAIM_WORK = 4, /* encoding a job, for the store and for its machine */
};

static void peer_destroy(void *doomed)
{
    struct peer *peer = doomed;
    submission_destroy(peer->submission);
    g_free(peer->address);
    g_free(peer->user);
    g_free(peer->host);
    g_free(peer);
}

static void assemble_waiting(struct negotiator *self)
{
    const struct negotiator_settings *settings = &self->setup.settings->negotiator;
    struct atlas *atlas = atlas_create(self->farm);
    self->steering = (struct steering){self->setup.catalogue, atlas, .is_on = settings->steering};
    self->waiting =
        waiting_create(self->classes, self->accounts, &self->steering, &self->toll, settings);
    self->lingering = lingering_create(self->farm, atlas, self->classes, self->waiting);
    self->tracking = (struct tracking){self->queue, &self->steering, self->waiting,
                                       .lingering = self->lingering};
}

static bool assemble(struct negotiator *self, struct records records, int64_t now_ms,
                     struct error *err)
{
    self->toll = (struct toll){classad_context_effort(self->setup.context),
                               .is_levied = self->setup.store != NULL};
    self->farm = farm_create(&self->setup, &self->toll);
    self->quarantine = quarantine_create(self->farm, &self->setup.notes);
    self->concurrency = concurrency_create(&self->setup.settings->negotiator);
    self->classes = classes_create(self->farm, self->concurrency);
    assemble_waiting(self);
    self->reach_log = reach_log_create(records, self->farm, &self->steering, err);
    self->meters = meters_create(records, err);
    self->debts = debts_create(self->farm, self->concurrency, &self->outbox);
    self->drains = drains_create(self->debts, records, &self->setup.notes, err);
    struct matcher_setup matching = {
        .farm = self->farm,
        .groups = self->groups,
        .accounts = self->accounts,
        .concurrency = self->concurrency,
        .classes = self->classes,
        .waiting = self->waiting,
        .lingering = self->lingering,
        .debts = self->debts,
    };
    self->matcher = matcher_create(matching, now_ms);
    self->review = review_create(matching, self->matcher, &self->setup.notes);
    self->data_views =
        data_views_create(self->setup.catalogue, self->steering.atlas, self->farm->context);
    self->calls = calls_create(self->queue, self->farm, &self->outbox);
    const struct host_settings *host = &self->setup.settings->host;
    self->claims = (struct claims){
        .queue = self->queue,
        .farm = self->farm,
        .accounts = self->accounts,
        .concurrency = self->concurrency,
        .classes = self->classes,
        .steering = &self->steering,
        .reach_log = self->reach_log,
        .meters = self->meters,
        .waiting = self->waiting,
        .lingering = self->lingering,
        .matcher = self->matcher,
        .debts = self->debts,
        .drains = self->drains,
        .quarantine = self->quarantine,
        .outbox = &self->outbox,
        .notes = &self->setup.notes,
        .jobs_run_unwatched = self->setup.jobs_run_unwatched,
        .notice_ms = host->listen.text ? host->connection_timeout_ms : 0,
        .lease_check_ms = NEVER,
        .rest_end_ms = NEVER,
    };
    return self->reach_log && self->meters && self->drains;
}

struct negotiator *negotiator_create(const struct negotiator_setup *setup, int64_t now_ms,
                                     struct error *err)
{
    OWNED(negotiator) *self = g_new(struct negotiator, 1);
    *self = (struct negotiator){
        .setup = *setup,
        .peers = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, peer_destroy),
        .agents = g_ptr_array_new(),
        .groups = groups_create(&setup->settings->negotiator),
    };
    outbox_init(&self->outbox);
    struct records records = {setup->context, setup->store, self->outbox.writes};
    self->queue = queue_create(records, setup->kinds, setup->settings, now_ms, err);
    if (!self->queue)
        return NULL;
    self->accounts = accounts_create(&setup->settings->negotiator, self->groups, records, err);
    if (!self->accounts)
        return NULL;
    self->quotas = quotas_create(&setup->settings->negotiator, self->groups, records, now_ms, err);
    if (!self->quotas || !assemble(self, records, now_ms, err))
        return NULL;
    claims_restore(&self->claims, now_ms);
    self->tasks = self->claims.tasks = tasks_create(
        (struct tasks_setup){&self->claims, self->groups, setup->catalogue}, now_ms, err);
    if (!self->tasks)
        return NULL;
    quotas_observe(self->quotas, now_ms);
    note(&setup->notes, LOG_LEVEL_INFO, "the queue holds %zu jobs", self->queue->jobs.count);
    return g_steal_pointer(&self);
}

void negotiator_destroy(struct negotiator *negotiator)
{
    if (!negotiator)
        return;
    g_hash_table_unref(negotiator->peers);
    g_ptr_array_unref(negotiator->agents);
    tasks_destroy(negotiator->tasks);
    data_views_destroy(negotiator->data_views);
    calls_destroy(negotiator->calls);
    review_destroy(negotiator->review);
    drains_destroy(negotiator->drains);
    debts_destroy(negotiator->debts);
    claims_finish(&negotiator->claims);
    matcher_destroy(negotiator->matcher);
    lingering_destroy(negotiator->lingering);
    waiting_destroy(negotiator->waiting);
    reach_log_destroy(negotiator->reach_log);
    meters_destroy(negotiator->meters);
    atlas_destroy(negotiator->steering.atlas);
    classes_destroy(negotiator->classes);
    concurrency_destroy(negotiator->concurrency);
    accounts_destroy(negotiator->accounts);
    quotas_destroy(negotiator->quotas);
    groups_destroy(negotiator->groups);
    quarantine_destroy(negotiator->quarantine);
    farm_destroy(negotiator->farm);
    toll_finish(&negotiator->toll);
    queue_destroy(negotiator->queue);
    outbox_finish(&negotiator->outbox);
    g_free(negotiator);
}

struct negotiator_outbox *negotiator_outbox(struct negotiator *negotiator)
{
    return &negotiator->outbox;
}

struct queue *negotiator_queue(struct negotiator *negotiator)
{
    return negotiator->queue;
}

static void end_step(struct negotiator *negotiator, int64_t now_ms)
{
    tasks_save(negotiator->tasks);
    queue_save_counters(negotiator->queue);
    reach_log_save(negotiator->reach_log);
    meters_save(negotiator->meters);
    accounts_save(negotiator->accounts, now_ms);
    quotas_observe(negotiator->quotas, now_ms);
    requests_announce_events(negotiator);
}

void negotiator_connected(struct negotiator *negotiator, peer_id id, const char *user,
                          enum role role)
{
    struct peer *peer = g_new(struct peer, 1);
    *peer = (struct peer){.id = id, .user = g_strdup(user), .role = role};
    g_hash_table_insert(negotiator->peers, &peer->id, peer);
}

void negotiator_disconnected(struct negotiator *negotiator, peer_id id, int64_t now_ms)
{
    requests_peer_left(negotiator, g_hash_table_lookup(negotiator->peers, &id), now_ms);
    g_hash_table_remove(negotiator->peers, &id);
}

void negotiator_receive(struct negotiator *negotiator, peer_id id, struct message *message,
                        int64_t now_ms)
{
    struct peer *peer = g_hash_table_lookup(negotiator->peers, &id);
    struct error err;
    if (!requests_handle(negotiator, peer, message, now_ms, &err)) {
        note(&negotiator->setup.notes, LOG_LEVEL_WARNING, "refused %s: %s", peer->user, err.cause);
        g_clear_pointer(&peer->submission, submission_destroy);
        tasks_drop_upload(negotiator->tasks, &peer->task);
        outbox_post(&negotiator->outbox, id,
                    (struct message){.kind = MESSAGE_FAILURE, .failure = error_text(&err)});
    }
    end_step(negotiator, now_ms);
}

int64_t negotiator_next_work_ms(const struct negotiator *negotiator)
{
    const int64_t due_ms[] = {
        matcher_due_ms(negotiator->matcher),       claims_due_ms(&negotiator->claims),
        quotas_due_ms(negotiator->quotas),         drains_due_ms(negotiator->drains),
        review_due_ms(negotiator->review),         lingering_due_ms(negotiator->lingering),
        tracking_due_ms(&negotiator->tracking),    patrol_due_ms(&negotiator->claims),
        quarantine_due_ms(negotiator->quarantine), tasks_due_ms(negotiator->tasks),
    };
    const struct catalogue *catalogue = negotiator->setup.catalogue;
    int64_t first_ms = catalogue && catalogue_has_work(catalogue) ? 0 : NEVER;
    for (size_t i = 0; i < G_N_ELEMENTS(due_ms); i++)
        first_ms = MIN(first_ms, due_ms[i]);
    return first_ms;
}

void negotiator_work(struct negotiator *negotiator, int64_t now_ms)
{
    requests_tend_catalogue(negotiator);
    claims_work(&negotiator->claims, now_ms);
    patrol_work(&negotiator->claims, now_ms);
    if (quarantine_work(negotiator->quarantine, now_ms))
        matcher_stir(negotiator->matcher);
    if (quotas_work(negotiator->quotas, now_ms))
        matcher_stir(negotiator->matcher);
    if (drains_work(negotiator->drains, now_ms))
        matcher_stir(negotiator->matcher);
    if (tracking_work(&negotiator->tracking, now_ms))
        matcher_stir(negotiator->matcher);
    if (lingering_work(negotiator->lingering, now_ms))
        matcher_stir(negotiator->matcher);
    tasks_work(negotiator->tasks, now_ms);
    review_prepare(negotiator->review, now_ms);
    int budget = WORK_BUDGET;
    struct match match;
    while (matcher_next(negotiator->matcher, &budget, now_ms, &match)) {
        claims_begin(&negotiator->claims, &match, now_ms);
        budget -= negotiator->setup.store ? STORED_CLAIM_WORK : 0;
    }
    review_work(negotiator->review, now_ms);
    end_step(negotiator, now_ms);
}
