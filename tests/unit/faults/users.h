/* users.h: people and agents at the users' host, who meddle with jobs and tell the books what they
 * hear. */
#pragma once

#include "tests/unit/faults/books.h"

struct users;

/* An administrator removes, holds or releases a job, or drains a machine, that often; 0 for never.
 */
struct users *users_create(struct seat seat, struct books *books, int64_t meddling_ms);
void users_destroy(struct users *users);

/* The meddling ends. */
void users_calm(struct users *users);

/* Releases every job that is held. */
void users_release_all(struct users *users);

/* Lists all that there is of that subject, for outcomes_read(). */
void users_list(struct users *users, enum query_subject subject);
