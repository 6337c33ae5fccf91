#include "negotiator/shell/upkeep.h"

#include "queue/retention.h"

enum {
    SWEEP_INTERVAL_MS = 3600 * MS_PER_S
};

struct upkeep {
    struct upkeep_setup setup;
    struct event *step;
    uint64_t last_batch; /* a step must see what the one before has deleted */
    uint64_t durable_batch;
    struct event_sweep sweep;
    int64_t sweep_at_ms;
};

static bool trim_history(const struct upkeep *upkeep, struct error *err)
{
    const struct upkeep_setup *setup = &upkeep->setup;
    struct store_usage usage;
    const struct table_usage *history = &usage.tables[STORE_HISTORY];
    return lmdb_store_measure(setup->store, &usage, err) &&
           retention_trim_history(negotiator_queue(*setup->core), &setup->daemon->settings->storage,
                                  history->entries, history->bytes, err);
}

static bool sweep_events(struct upkeep *upkeep, struct error *err)
{
    const struct daemon *daemon = upkeep->setup.daemon;
    const struct storage_settings *settings = &daemon->settings->storage;
    int64_t now_ms = daemon_now_ms();
    if (now_ms < upkeep->sweep_at_ms)
        return true;
    bool swept = retention_sweep_events(negotiator_queue(*upkeep->setup.core), settings,
                                        &upkeep->sweep, &daemon->notes, now_ms, err);
    if (upkeep->sweep.next.length == 0)
        upkeep->sweep_at_ms = now_ms + MIN(SWEEP_INTERVAL_MS, settings->event_age_ms);
    return swept;
}

static void on_step(UNUSED evutil_socket_t fd, UNUSED short what, void *arg)
{
    struct upkeep *upkeep = arg;
    const struct upkeep_setup *setup = &upkeep->setup;
    if (upkeep->durable_batch < upkeep->last_batch || !*setup->core)
        return;
    struct error err;
    if (!sweep_events(upkeep, &err))
        note(&setup->daemon->notes, LOG_LEVEL_ERROR, "cannot sweep the events: %s", err.cause);
    if (!trim_history(upkeep, &err))
        note(&setup->daemon->notes, LOG_LEVEL_ERROR, "cannot trim the history: %s", err.cause);
    if (batch_is_empty(negotiator_outbox(*setup->core)->writes))
        daemon_wake_at(upkeep->step, upkeep->sweep_at_ms);
    else
        upkeep->last_batch = setup->finish_step(setup->arg);
}

void upkeep_notice_commit(struct upkeep *upkeep, uint64_t durable_batch)
{
    upkeep->durable_batch = durable_batch;
    event_active(upkeep->step, 0, 0);
}

void upkeep_stir(struct upkeep *upkeep)
{
    upkeep->sweep_at_ms = daemon_now_ms();
    event_active(upkeep->step, 0, 0);
}

struct upkeep *upkeep_create(struct upkeep_setup setup)
{
    struct upkeep *upkeep = g_new(struct upkeep, 1);
    *upkeep = (struct upkeep){setup, .step = evtimer_new(setup.daemon->base, on_step, upkeep)};
    upkeep_stir(upkeep);
    return upkeep;
}

void upkeep_destroy(struct upkeep *upkeep)
{
    if (upkeep)
        event_free(upkeep->step);
    g_free(upkeep);
}
