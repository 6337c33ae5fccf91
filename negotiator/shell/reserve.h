/* reserve.h: keeps the last of the disk for the jobs that are already in the queue.
 *
 * What would leave the store less room than SPOOL_RESERVED_DISK is stopped before the core sees it:
 * a submission or an import is refused, and a machine's harvest waits. If a commit finds no room
 * even so, no answer can leave until it does, so whoever asks anything is told that at once. */
#pragma once

#include "negotiator/shell/peers.h"
#include "queue/store/lmdb_store.h"

struct reserve;

struct reserve_setup {
    struct daemon *daemon;
    struct lmdb_store *store;
    struct peers *peers;
    struct negotiator *const *core;                                    /* the present one */
    void (*deliver)(void *arg, peer_id from, struct message *message); /* what had to wait */
    void *arg;
};

struct reserve *reserve_create(struct reserve_setup setup);
void reserve_destroy(struct reserve *reserve);

/* False if the sender has been turned away, or the message has been taken for later. */
bool reserve_admits(struct reserve *reserve, peer_id from, struct message *message);
void reserve_peer_left(struct reserve *reserve, peer_id peer);

/* After each commit: why it found no room, or NULL. */
void reserve_notice_commit(struct reserve *reserve, const struct error *stall);

/* False while commits find no room. */
bool reserve_check_writable(const struct reserve *reserve, struct error *err);
