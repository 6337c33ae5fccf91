/* upkeep.h: has the store let go of what retention.h says, a step at a time. */
#pragma once

#include "common/daemon/daemon.h"
#include "negotiator/core/negotiator.h"
#include "queue/store/lmdb_store.h"

struct upkeep;

struct upkeep_setup {
    struct daemon *daemon;
    struct lmdb_store *store;
    struct negotiator *const *core;     /* the present one */
    uint64_t (*finish_step)(void *arg); /* returns the number of the batch with the core's writes */
    void *arg;
};

struct upkeep *upkeep_create(struct upkeep_setup setup);
void upkeep_destroy(struct upkeep *upkeep);

void upkeep_notice_commit(struct upkeep *upkeep, uint64_t durable_batch);

/* Call when the limits may have changed. */
void upkeep_stir(struct upkeep *upkeep);
