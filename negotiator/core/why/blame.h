/* blame.h: an obstacle in words, with the values that make it one. */
#pragma once

#include "negotiator/core/why/census.h"

/* Says how many of the census's machines it rules out, and why. */
void blame(const struct census *census, const struct obstacle *obstacle, struct answer *answer);

/* What a name in a job's expression was probably meant to be. NULL if the job or a slot has it, or
 * if neither has one like it. The result is borrowed from one of them. */
const struct classad_string *likely_name(const struct farm *farm, const struct classad *job,
                                         const struct classad_string *name);

/* The same among one ad's names. */
const struct classad_string *likely_name_in(const struct classad *ad,
                                            const struct classad_string *name);

bool any_slot_has(const struct farm *farm, const struct classad_string *name);

/* If `croft submit` asked machines for that attribute because of a command, how else to submit the
 * job; or NULL. Without its clause, such a job would start and then fail. */
const char *submit_change_for(const struct classad *job, const struct classad_string *name);
