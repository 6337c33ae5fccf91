/* shift.h: one busy machine on a stage, for stories about who gets how much of it. */
#pragma once

#include "tests/unit/negotiator/stage.h"

/* N0 joins with that many cores, and with every claim that the queue says is running. */
void shift_join(struct stage *stage, int cores);

/* Each running job ends, one after another, so that the machine is shared out afresh. */
void shift_change(struct stage *stage);

/* As an administrator. */
void shift_adjust(struct stage *stage, enum adjustment what, const char *name, double value,
                  int64_t seconds);

/* How many running jobs give each value of the expression, as in "a=4 b=6". */
char *shift_census(struct stage *stage, const char *text);

#define expect_running(expr, wanted) expect_text(shift_census(stage, expr), wanted)
