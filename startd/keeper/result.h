/* result.h: how a job ended, as the keeper spools and reports it. */
#pragma once

#include "startd/keeper/protocol.h"

/* Each borrows `reason`, which may be NULL. */
Keeper__Result result_now(Keeper__Outcome outcome, const char *reason);
Keeper__Result result_held(enum hold_code code, int subcode, const char *reason);

/* Of a process that ended by itself. */
Keeper__Result result_of_status(int wait_status);
