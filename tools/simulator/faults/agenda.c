#include "tools/simulator/faults/agenda.h"

static bool rings_sooner(const void *left, const void *right)
{
    const struct alarm *a = left, *b = right;
    return a->at_ms != b->at_ms ? a->at_ms < b->at_ms : a->turn < b->turn;
}

static const struct heap_order ringing_order = {rings_sooner, offsetof(struct alarm, place)};

void agenda_init(struct agenda *agenda, int64_t now_ms, uint32_t seed)
{
    *agenda = (struct agenda){now_ms, g_rand_new_with_seed(seed), .alarms.order = &ringing_order};
}

void agenda_finish(struct agenda *agenda)
{
    g_assert(agenda->alarms.count == 0);
    g_rand_free(agenda->dice);
}

void agenda_set(struct agenda *agenda, struct alarm *alarm, int64_t at_ms)
{
    if (alarm->is_set)
        heap_remove(&agenda->alarms, alarm);
    alarm->is_set = at_ms != NEVER;
    alarm->at_ms = MAX(at_ms, agenda->now_ms);
    alarm->turn = agenda->turns++;
    if (alarm->is_set)
        heap_add(&agenda->alarms, alarm);
}

void agenda_set_by(struct agenda *agenda, struct alarm *alarm, int64_t at_ms)
{
    if (!alarm->is_set || at_ms < alarm->at_ms)
        agenda_set(agenda, alarm, at_ms);
}

bool agenda_step(struct agenda *agenda, int64_t until_ms)
{
    struct alarm *alarm = heap_first(&agenda->alarms);
    if (!alarm || alarm->at_ms >= until_ms) {
        agenda->now_ms = until_ms;
        return false;
    }
    agenda->now_ms = alarm->at_ms;
    agenda_set(agenda, alarm, NEVER);
    alarm->ring(alarm->arg);
    return true;
}

int64_t agenda_draw(struct agenda *agenda, int64_t most)
{
    return (int64_t)(g_rand_double(agenda->dice) * (double)(most + 1));
}

int64_t agenda_soon(struct agenda *agenda, int64_t most_ms)
{
    double even = g_rand_double(agenda->dice);
    return agenda->now_ms + (int64_t)(even * even * even * even * (double)(most_ms + 1));
}
