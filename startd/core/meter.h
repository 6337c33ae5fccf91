/* meter.h: what a running job has used, and when the keeper is next asked. */
#pragma once

#include "startd/core/startd.h"

struct meter {
    int64_t due_ms;   /* NEVER while an answer is awaited, and if nothing reads the usage */
    int64_t asked_ms; /* NEVER until the first time */
    bool with_disk;

    bool known;
    struct job_usage last; /* but the most memory so far; `at_ms` is 0 before the first answer */
    double cpus;           /* between the last two answers; negative until then */
};

void meter_init(struct meter *meter);
void meter_add(struct meter *meter, const struct job_usage *usage);

/* Sets MemoryUsage and its kin. It takes out what the ad says of an earlier run, which must not
 * condemn this one. */
void meter_show(const struct meter *meter, struct classad *ad);

/* The reverse, if the ad has them. */
void meter_recall(struct meter *meter, const struct classad *ad);
