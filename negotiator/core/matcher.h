/* matcher.h: passes over the idle jobs, one whenever something has changed.
 *
 * A pass first offers the room to the lanes that are owed some (debts.h). It then takes turns
 * (turns.h) until no slot is open or nobody is left. What a group turns out to
 * be unable to use is shared out again, in another round. The pass can stop after any turn and
 * resume later, with jobs and machines having come and gone. Room that appears meanwhile is left
 * for the next pass, so that it is not kept from jobs that this one has already given up on.
 *
 * In cycle mode, passes begin by the clock instead. */
#pragma once

#include "negotiator/core/choice.h"
#include "negotiator/core/debts.h"
#include "negotiator/core/turns.h"

struct matcher_setup {
    struct farm *farm;
    struct groups *groups;
    const struct accounts *accounts;
    const struct concurrency *concurrency;
    struct classes *classes;
    struct waiting *waiting;
    struct lingering *lingering;
    struct debts *debts;
};

struct matcher;

struct matcher *matcher_create(struct matcher_setup setup, int64_t now_ms);
void matcher_destroy(struct matcher *matcher);

/* Something has happened that may let a job start. */
void matcher_stir(struct matcher *matcher);

/* When matcher_next() has something to do: 0 for at once, or NEVER. */
int64_t matcher_due_ms(const struct matcher *matcher);

/* Looks for a match, counting down `*budget` for each job looked at. False if it has run out or
 * a pass has ended. The caller must turn a match into a claim before asking again. */
bool matcher_next(struct matcher *matcher, int *budget, int64_t now_ms, struct match *match);

/* How many passes have ended. */
uint64_t matcher_passes(const struct matcher *matcher);

const struct turns *matcher_turns(const struct matcher *matcher);

/* As pairing.h wants it. */
double matcher_thin_mib(const struct matcher *matcher);
