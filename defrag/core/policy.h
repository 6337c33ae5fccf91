/* policy.h: what the policies of croft-defrag have in common. */
#pragma once

#include "defrag/core/defrag.h"

struct defrag {
    const struct defrag_settings *settings;
    struct classad_context *context;
    struct notes notes;
    GArray *outbox;
    int64_t work_ms;
    const struct policy *policy; /* NULL for none */
    void *state;                 /* the policy's */
};

/* `begin` comes with each connection. `work` is needed only by one that sets `work_ms`. */
struct policy {
    const char *name;
    void *(*create)(void);
    void (*destroy)(void *state);
    void (*begin)(struct defrag *defrag, int64_t now_ms);
    void (*receive)(struct defrag *defrag, const struct message *message, int64_t now_ms);
    void (*work)(struct defrag *defrag, int64_t now_ms);
};

extern const struct policy demand_policy, rate_policy;

/* Takes over what `message` owns. */
static inline void defrag_send(struct defrag *defrag, struct message message)
{
    g_array_append_val(defrag->outbox, message);
}
