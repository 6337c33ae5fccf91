/* faults.h: what goes wrong in a drill, how often, and how slow things are meanwhile. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum fault_kind {
    FAULT_CRASH,      /* a machine loses its power */
    FAULT_PARTITION,  /* a machine cannot reach the negotiator */
    FAULT_RESET,      /* a machine's connection breaks */
    FAULT_STARTD,     /* is killed */
    FAULT_KEEPER,     /* is killed */
    FAULT_NEGOTIATOR, /* is killed, or its host crashes */
    FAULT_DEFRAG,     /* is killed */
    FAULT_USERS,      /* the host of the users and of croft-defrag is cut off */
    FAULT_KIND_COUNT,
};

/* Both are means. Faults come at random, and last for anything up to twice as long. */
struct fault_rate {
    int64_t every_ms; /* on each machine, if it befalls machines; 0 for never */
    int64_t lasting_ms;
};

struct faults {
    struct fault_rate rates[FAULT_KIND_COUNT];
    int64_t lease_ms; /* for every job in place of its own; or 0 */

    /* The longest that each takes. */
    int64_t delay_ms;  /* a message between hosts */
    int64_t local_ms;  /* a message to or from a keeper, or the start or death of a process */
    int64_t commit_ms; /* of the negotiator's writes */
    int64_t linger_ms; /* a job's leaving after its soft signal */
};

static inline bool fault_befalls_machines(enum fault_kind kind)
{
    return kind < FAULT_NEGOTIATOR;
}
