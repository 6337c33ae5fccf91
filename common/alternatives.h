/* alternatives.h: the other shapes in which a job could run.
 *
 *     MinHosts = 16; AllowedJobDuration = 3600; Arguments = "-grid 4x4";
 *     Alternatives = { [ MinHosts = 8; AllowedJobDuration = 7000 ] };
 *     AlternativeArguments = { "-grid 4x2" }
 *
 * Shape 0 is the job's own, and the earlier of two is preferred. The arguments stand apart so that
 * jobs which differ only in those are matched as one class. */
#pragma once

#include "classad/ad.h"
#include "common/error.h"

#define ALTERNATIVES_ATTRIBUTE "Alternatives"
#define ALTERNATIVE_ARGUMENTS_ATTRIBUTE "AlternativeArguments"

enum {
    ALTERNATIVE_LIMIT = 15
};

/* Not counting the job's own. */
int alternatives_count(const struct classad *job);

/* False unless each is an ad, and changes only what belongs to a shape. */
bool alternatives_check(const struct classad *job, struct error *err);

/* The caller's copy of the job as it would be in that shape, from 1, with no alternatives. */
struct classad *alternatives_view(const struct classad *job, int shape);

/* Gives the job that shape, and records ChosenShape; and undoes that, if it was done. */
void alternatives_adopt(struct classad *job, int shape);
void alternatives_revert(struct classad *job);
