/* crew.h: the threads that answer an agent's calls, a bounded number at once and the oldest first.
 *
 * A job has one transfer at a time. A later call cuts the line of an earlier one, whose machine has
 * evidently given up on it, and waits until that has cleared away its files. */
#pragma once

#include "common/message.h"
#include "common/net/route.h"

struct crew;

/* Keeps a reference to `route`. */
struct crew *crew_create(const struct route *route, const char *kept_root, int thread_limit);

/* Cuts every line, and waits for the threads. */
void crew_destroy(struct crew *crew);
DEFINE_OWNED(crew, crew_destroy)

bool crew_answer(struct crew *crew, const struct call_message *ring, struct error *err);
