/* agenda.h: a virtual clock, the alarms that are set on it, and the dice that decide how long
 * things take. Alarms for the same millisecond ring in the order in which they were set. */
#pragma once

#include <glib.h>

#include "common/heap.h"
#include "common/instant.h"

/* Give it the first two and leave the rest zero. It must not move, or be freed, while it is set. */
struct alarm {
    void (*ring)(void *arg);
    void *arg;
    bool is_set;
    int64_t at_ms;
    uint64_t turn;
    uint32_t place;
};

struct agenda {
    int64_t now_ms;
    GRand *dice;
    struct heap alarms;
    uint64_t turns;
};

void agenda_init(struct agenda *agenda, int64_t now_ms, uint32_t seed);

/* Once no alarm is set. */
void agenda_finish(struct agenda *agenda);

/* In place of its last time. NEVER takes it back, and a time in the past is now. */
void agenda_set(struct agenda *agenda, struct alarm *alarm, int64_t at_ms);

/* Unless it is set for an earlier time. */
void agenda_set_by(struct agenda *agenda, struct alarm *alarm, int64_t at_ms);

/* Rings the next alarm before `until_ms`. If there is none, moves the clock there and is false. */
bool agenda_step(struct agenda *agenda, int64_t until_ms);

/* Anything from 0 to `most`, all as likely. */
int64_t agenda_draw(struct agenda *agenda, int64_t most);

/* The end of something that takes up to `most_ms`: half of the time, under a sixteenth of that. */
int64_t agenda_soon(struct agenda *agenda, int64_t most_ms);
