/* locality.h: how near a job is to its data, and the attributes that say so. */
#pragma once

#include "classad/ad.h"

/* From the nearest on. */
enum locality {
    LOCALITY_MACHINE,
    LOCALITY_RACK,
    LOCALITY_RACK_GROUP,
    LOCALITY_REMOTE,
    LOCALITY_COUNT,
};

enum {
    PLACE_COUNT = LOCALITY_REMOTE, /* the levels that a slot has a name for */
    DATA_FILE_LIMIT = 2000,        /* of one job */
};

struct locality_words {
    const char *name;   /* the value of a job's Locality, and a key in JSON */
    const char *place;  /* the slot's attribute; NULL for remote */
    const char *wait;   /* the job's: seconds that it would wait for this level; the same */
    const char *bytes;  /* the job's: how much of its data was this far away */
    const char *starts; /* in an hour's record of the pool, which has `bytes` too */
};

extern const struct locality_words locality_words[LOCALITY_COUNT];

/* In an hour's record, before the name of a count: what it would have been without steering. */
#define UNSTEERED_PREFIX "Unsteered"

/* A list of names in the catalogue. */
#define DATA_FILES_ATTRIBUTE "DataFiles"

/* While the job runs, a list of {name, path} for those that are on its machine. The path is empty
 * if the catalogue has none. */
#define LOCAL_DATA_FILES_ATTRIBUTE "LocalDataFiles"

/* What one start of a job achieved. */
struct reach {
    enum locality level;           /* the nearest within which half of its data lies */
    int64_t bytes[LOCALITY_COUNT]; /* each byte at its nearest copy; none for a job with no files */
};

/* The job's data files, borrowed from its ad: the strings among the first DATA_FILE_LIMIT items of
 * the list. NULL if it has none. */
GPtrArray *job_data_files(const struct classad *job);
