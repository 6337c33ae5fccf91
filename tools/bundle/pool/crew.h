/* crew.h: a `croft worker` on each node, all started by one call of the launcher. */
#pragma once

#include "tools/bundle/pool/head.h"

struct crew;

/* Gets the workers a key and a way to the negotiator, and calls the launcher. NULL on failure. */
struct crew *crew_launch(struct head *head, struct error *err);

/* Tell it of every child that ends. */
void crew_note_end(struct crew *crew, pid_t pid, int status);

/* False, saying how, once the launcher has ended. */
bool crew_is_there(const struct crew *crew, struct error *err);

/* Asks the workers to leave, and waits a while for them. Accepts NULL. */
void crew_dismiss(struct crew *crew);
