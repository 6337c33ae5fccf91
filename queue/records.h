/* records.h: the keys and values of the store, as docs/storage.md lays them down. */
#pragma once

#include "classad/ad.h"
#include "common/job.h"
#include "queue/store/store.h"

/* Where a core's ads are read and written. Without a store, nothing is either. */
struct records {
    struct classad_context *context;
    struct store *store;
    struct batch *writes;
};

/* Numbers are big-endian, so that keys sort as they do. */
struct key {
    uint8_t bytes[STORE_KEY_LIMIT_BYTES];
    size_t length;
};

enum {
    KEY_NAME_LIMIT_BYTES = 255
};

/* Each starts the key afresh. A name is cut at the limit, and followed by a NUL. */
void key_of_number(struct key *key, uint64_t number);
void key_of_job(struct key *key, struct job_id id);
void key_of_name(struct key *key, const char *name);

void key_append_number(struct key *key, uint64_t number);

static inline struct span key_span(const struct key *key)
{
    return (struct span){key->bytes, key->length};
}

/* What the last eight bytes of a key say; zeros if it is shorter. */
uint64_t key_number(struct span key);
struct job_id key_job(struct span key);

/* The first writes only the ad's own attributes, and the second its base's too. */
void records_put(const struct records *records, enum store_table table, const struct key *key,
                 const struct classad *ad);
void records_put_whole(const struct records *records, enum store_table table, const struct key *key,
                       const struct classad *ad);
void records_delete(const struct records *records, enum store_table table, const struct key *key);

enum visit {
    VISIT_NEXT,
    VISIT_STOP,
    VISIT_FAILED, /* having set the error */
};

struct records_scan {
    enum store_table table;
    struct span from;
    bool backwards;
    enum visit (*visit)(void *arg, struct span key, struct classad *ad, struct error *err);
    void *arg;
};

/* The visitor borrows each ad. A record that is not an ad fails the scan. */
bool records_scan(const struct records *records, const struct records_scan *scan,
                  struct error *err);
