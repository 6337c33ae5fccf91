/* charging.h: which accounts a user may have jobs charged to: their own, alone or in a group that
 * GROUP_USERS_<group> leaves open to them. */
#pragma once

#include "negotiator/core/groups.h"

/* Of the job's Owner. An attribute that names the account becomes a constant, so that it cannot
 * name another later. This is a submission_check, whose argument is the struct groups. */
bool charging_check(const void *groups, struct classad *job, struct error *err);
