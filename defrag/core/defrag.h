/* defrag.h: the core of croft-defrag: which machines gather room, for whom, and when to stop.
 *
 * It talks to the negotiator alone, and keeps nothing that matters: its holds and drains lapse with
 * its connection, and it begins afresh with the next. */
#pragma once

#include "common/config/settings.h"
#include "common/message.h"

struct defrag;

/* `settings` must outlive the result. */
struct defrag *defrag_create(const struct defrag_settings *settings,
                             struct classad_context *context, struct notes notes);
void defrag_destroy(struct defrag *defrag);
DEFINE_OWNED(defrag, defrag_destroy)

/* Of struct message; removing one clears it. Every step adds to it; the shell empties it. */
GArray *defrag_outbox(struct defrag *defrag);

void defrag_connected(struct defrag *defrag, int64_t now_ms);
void defrag_disconnected(struct defrag *defrag);
void defrag_receive(struct defrag *defrag, const struct message *message, int64_t now_ms);

/* When defrag_work() is next due, or NEVER. Any step may change it. */
int64_t defrag_next_work_ms(const struct defrag *defrag);
void defrag_work(struct defrag *defrag, int64_t now_ms);

/* Never DEFRAG_AUTO. */
enum defrag_policy defrag_policy_in_force(const struct defrag_settings *settings);
