/* data_file.h: what the catalogue knows of a file, and of where a machine stands. */
#pragma once

#include "common/error.h"
#include "common/locality.h"

enum {
    DATA_NAME_LIMIT_BYTES = 500, /* of a file or a dataset: the longest LFN that CMS allows */
    DATA_PATH_LIMIT_BYTES = 1024,
    DATA_PLACE_LIMIT_BYTES = 255, /* of a machine, rack, rack group or source */
    DATA_UNKNOWN = -1,
};

#define DATA_NUMBER_LIMIT (INT64_C(1) << 50)

/* The source of the replicas that startds report. No listing may take the name. */
#define HARVEST_SOURCE "harvest"

/* No field is NULL. */
struct replica {
    char *machine; /* in lower case, and with or without its domain: see is_same_host() */
    char *path;    /* on that machine; may be empty */
    char *source;  /* who says so */
};

struct data_file {
    char *name;
    char *dataset; /* empty if it is in none */
    int64_t bytes;
    int64_t events;     /* or DATA_UNKNOWN */
    int64_t lumi_block; /* the same */
    GArray *replicas;   /* struct replica; removing one clears it */
};

/* Empty, in no dataset and nowhere. */
struct data_file *data_file_create(const char *name);
struct data_file *data_file_copy(const struct data_file *file);
void data_file_destroy(struct data_file *file);
DEFINE_OWNED(data_file, data_file_destroy)

/* An empty array that destroys its files. */
GPtrArray *data_file_array_create(void);

void data_file_add_replica(struct data_file *file, const char *machine, const char *path,
                           const char *source);

static inline struct replica *data_file_replica(const struct data_file *file, size_t index)
{
    return &g_array_index(file->replicas, struct replica, index);
}

/* That a machine is in a rack, or a rack in a rack group. */
struct siting {
    enum locality level; /* of `name`: LOCALITY_MACHINE or LOCALITY_RACK */
    char *name;
    char *within; /* empty if that is to be forgotten */
};

/* An empty array of struct siting that frees their names. */
GArray *siting_array_create(void);

/* Whether the names are equal, or one is the other without its domain. */
bool is_same_host(const char *a, const char *b);

/* Fails for text past the limit. `what` is such as "a path". */
bool data_check_length(const char *what, const char *text, size_t limit_bytes, struct error *err);
