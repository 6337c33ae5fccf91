/* rig.h: a catalogue whose commits, and whose crashes, are up to the test. */
#pragma once

#include "queue/catalogue/catalogue.h"

void add_listing_tests(void);
void add_stories(void);
void add_model_test(void);

struct rig {
    struct memory_store *store;
    struct catalogue *catalogue;
    struct batch *writes;            /* that are not committed yet */
    struct catalogue_outcome answer; /* the latest */
};

struct rig *rig_create(void);
void rig_destroy(struct rig *rig);
DEFINE_OWNED(rig, rig_destroy)

/* Takes the message, which must be accepted. Only a HARVEST needs a machine. */
void rig_send(struct rig *rig, uint64_t client, const char *machine, struct message message);

void rig_step(struct rig *rig);

/* The catalogue has yet to notice. */
void rig_commit(struct rig *rig);

/* Steps and commits until there is no work, and returns how many steps that took. */
size_t rig_settle(struct rig *rig);

/* What is not committed is lost, and a new catalogue takes over. */
void rig_crash(struct rig *rig);

size_t rig_count_keys(struct rig *rig, enum store_table table);

/* Each is empty, for the test to fill. */
struct message import_of(const char *source, bool last, bool replaces);
struct message harvest_of(bool complete, const char *from, const char *before);
struct message unlist_of(const char *dataset, const char *machine);

/* A NULL path says that the file has vanished. */
void harvest_add(struct message *harvest, const char *name, const char *path, int64_t bytes);

/* Such as "12 run7 e3 l4 n1:/d/a n2:", without what is unknown; "-" for no file. The caller's. */
char *file_text(const struct catalogue *catalogue, const char *name);

#define assert_file(catalogue, name, expected)                                                     \
    G_STMT_START                                                                                   \
    {                                                                                              \
        g_autofree char *found = file_text(catalogue, name);                                       \
        g_assert_cmpstr(found, ==, expected);                                                      \
    }                                                                                              \
    G_STMT_END

/* "rack/group", with "-" for what is unknown. */
void assert_place(const struct catalogue *catalogue, const char *machine, const char *expected);
