/* catalogue.h: which files there are, in which datasets and on which machines; and where those
 * machines stand.
 *
 * It all lies in the store, and nothing here grows with it. A change is a chore, done in bounded
 * steps. A step reads the store and leaves writes, and the next waits until those are committed, so
 * no step ever reads what is about to change. */
#pragma once

#include "common/message.h"
#include "queue/store/store.h"

struct catalogue;

/* Takes up whatever the last process left undone. `store` must outlive the result. */
struct catalogue *catalogue_create(struct store *store);

/* Over a store of its own, in memory, where each step is committed at once. */
struct catalogue *catalogue_create_in_memory(void);

void catalogue_destroy(struct catalogue *catalogue);
DEFINE_OWNED(catalogue, catalogue_destroy)

/* ---- Reading ---- */

/* The caller's, with one replica for each machine that has it, perhaps none. NULL if unknown. */
struct data_file *catalogue_find(const struct catalogue *catalogue, const char *name);

/* Rises once a change can be read. */
uint64_t catalogue_version(const struct catalogue *catalogue);

/* The rack of a machine, or the rack group of a rack, which is the caller's; NULL if unknown. An
 * entry for a machine without its domain serves for the full name. */
char *catalogue_place(const struct catalogue *catalogue, enum locality level, const char *name);

struct dataset_totals {
    int64_t files; /* 0 if there is no such dataset */
    int64_t bytes;
};

struct dataset_totals catalogue_dataset(const struct catalogue *catalogue, const char *name);

enum catalogue_index {
    CATALOGUE_FILES,
    CATALOGUE_DATASETS,
    CATALOGUE_MACHINES, /* those that have a rack */
    CATALOGUE_MEMBERS,  /* the files of `dataset` */
};

/* Up to `most` names, in the order of strcmp() from `from` on. The array is the caller's. */
GPtrArray *catalogue_names(const struct catalogue *catalogue, enum catalogue_index index,
                           const char *dataset, const char *from, size_t most);

/* True while an import that has been switched in is merged with the rest. catalogue_find() sees all
 * of it, but totals and names of files and datasets only a part. */
bool catalogue_is_merging(const struct catalogue *catalogue);

/* False once the store could not be read, or held a damaged record. What was sought then seemed
 * absent, and nothing changes any more. */
bool catalogue_check(const struct catalogue *catalogue, struct error *err);

/* ---- Changing, for peers ---- */

struct catalogue_outcome {
    uint64_t client;
    bool is_counted; /* it was the end of an IMPORT, or an UNLIST */
    int64_t added, changed, removed;
};

/* Takes a HARVEST of `machine`, an IMPORT or an UNLIST, and empties the message. A client, which is
 * any number but 0, may have one in hand at a time. A failure drops its import. */
bool catalogue_accept(struct catalogue *catalogue, uint64_t client, const char *machine,
                      struct message *message, struct error *err);

/* Drops the client's chore, and its import unless that has been switched in. */
void catalogue_client_left(struct catalogue *catalogue, uint64_t client);

/* A step reads files until it has this many bytes of them, which is 1 MiB at first and never 0. */
void catalogue_limit_steps(struct catalogue *catalogue, size_t bytes);

bool catalogue_has_work(const struct catalogue *catalogue);

/* Takes a step, if there is work, and adds to `writes`. True if that ended a client's chore, who is
 * to hear of it after those writes; or of the fault, if catalogue_check() finds one. */
bool catalogue_work(struct catalogue *catalogue, struct batch *writes,
                    struct catalogue_outcome *outcome);

/* To be called after each commit to the store. There may be work then, and a new version. */
void catalogue_notice_commit(struct catalogue *catalogue);

/* ---- Changing at once, for a catalogue in memory ---- */

/* As an import of that one file: its replicas join those that are known. */
void catalogue_add(struct catalogue *catalogue, const struct data_file *file);

/* The file's replica on that machine, or with a NULL machine the whole file. */
void catalogue_remove(struct catalogue *catalogue, const char *name, const char *machine);

void catalogue_set_place(struct catalogue *catalogue, enum locality level, const char *name,
                         const char *within);

/* Imports a listing, as inventory.h reads it. All or nothing. */
bool catalogue_load(struct catalogue *catalogue, const char *path, struct error *err);
