/* tables.h: the catalogue's keys and values, as docs/storage.md lays them down.
 *
 * Reads see only what is committed, so a step may update each file once. A read that fails finds
 * nothing, and sets `failed` for good. */
#pragma once

#include "queue/catalogue/catalogue.h"

struct tables {
    struct store *store;
    struct batch *writes;
    GTree *totals;        /* what this step has made of each dataset that it touched */
    size_t step_bytes;    /* of files, after which a step stops */
    size_t fetched_bytes; /* by tables_file(), since this step began */
    bool failed;
    struct error fault;
};

struct tables *tables_create(struct store *store);
void tables_destroy(struct tables *tables);

/* All of a file but its name. Unpacking gives NULL for bytes that were not packed so. */
void data_file_pack(const struct data_file *file, GString *out);
struct data_file *data_file_unpack(const char *name, struct span packed);

/* A run of keys: names under a common number, or under none if that is 0. */
struct shelf {
    enum store_table table;
    uint64_t number;
};

#define FILES_SHELF ((struct shelf){.table = STORE_FILES})
#define DATASETS_SHELF ((struct shelf){.table = STORE_DATASETS})
struct shelf members_shelf(const char *dataset);
struct shelf harvest_shelf(const char *machine);
struct shelf places_shelf(enum locality level);
struct shelf staged_shelf(uint64_t import);

/* Up to `most`, from `from` on. */
GPtrArray *tables_names(struct tables *tables, struct shelf shelf, const char *from, size_t most);

/* A step's worth of files from `from` on. `*next` becomes the name after them, or NULL. */
GPtrArray *tables_files(struct tables *tables, struct shelf shelf, const char *from, char **next);

/* Each result is the caller's, or NULL. */
struct data_file *tables_file(struct tables *tables, struct shelf shelf, const char *name);
char *tables_text(struct tables *tables, struct shelf shelf, const char *name);

/* Whether this step has fetched its fill. A file that is on every machine is a large record. */
bool tables_step_is_full(const struct tables *tables);

/* The name under which a machine's or a rack's place is stored, or NULL. It is the caller's. */
char *tables_placed_name(struct tables *tables, enum locality level, const char *name);

struct dataset_totals tables_dataset(struct tables *tables, const char *name);

/* The lowest number from `least` on that has staged files, or 0. */
uint64_t tables_first_staged(struct tables *tables, uint64_t least);

void tables_put_file(struct tables *tables, struct shelf shelf, const struct data_file *file);
void tables_put_text(struct tables *tables, struct shelf shelf, const char *name, const char *text);
void tables_delete(struct tables *tables, struct shelf shelf, const char *name);

/* Replaces a file, keeps its dataset in step, and counts the change if there is one. `was` is NULL
 * for a new file, and `now` is NULL or has no replicas for one that goes. */
void tables_update(struct tables *tables, const struct data_file *was, const struct data_file *now,
                   struct catalogue_outcome *counts);

/* How far the work has come. */
struct progress {
    uint64_t step;    /* the last that wrote anything */
    uint64_t merging; /* the import that is being merged, or 0 */
    bool replaces;
    char source[DATA_PLACE_LIMIT_BYTES + 1];
    char next[DATA_NAME_LIMIT_BYTES + 1]; /* files before this have been merged */
};

struct progress tables_progress(struct tables *tables);

/* Writes the datasets' totals and `progress`. */
void tables_end_step(struct tables *tables, const struct progress *progress);
