/* feeder_columns.h: the columns that a feeder's table may have, and what a field of each means. */
#pragma once

#include "tools/simulator/inputs/feeder_table.h"

struct size {
    int64_t units;
    bool per_core;
};

/* A row while its fields are read. */
struct draft {
    struct feeder_row *row;
    const char *heading; /* of the field at hand */
    struct classad *attributes;
    GString *requirements; /* clauses, each followed by && */
    GArray *cores;
    char *user;
    struct size memory_mib;
    struct size disk_kib;
};

struct column {
    const char *name; /* NULL for a resource that only the heading names */
    const char *alias;
    bool (*read)(struct draft *draft, const char *text, struct error *err);
    bool required;
    bool is_expression; /* its field may hold blanks */
};

/* NULL if there is no such column. */
const struct column *feeder_column_named(const char *heading);

/* Refuses a header with a column that is unknown, repeated or missing. */
bool feeder_columns_check(char **headings, struct error *err);

/* After a row's last field: joins what its columns require into one Requirements. */
bool feeder_columns_finish(struct draft *draft, struct error *err);
