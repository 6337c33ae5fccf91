/* columns.h: what the headings and the cells of a listing mean. */
#pragma once

#include "common/data_file.h"

enum data_column {
    COLUMN_FILE,
    COLUMN_SIZE,
    COLUMN_PATH,
    COLUMN_DATASET,
    COLUMN_EVENTS,
    COLUMN_LUMI_BLOCK,
    COLUMN_MACHINE,
    COLUMN_RACK,
    COLUMN_RACK_GROUP,
    DATA_COLUMN_COUNT,
};

struct header {
    int place[DATA_COLUMN_COUNT]; /* among a row's cells, or -1 */
    size_t width;
};

static inline bool header_has(const struct header *header, enum data_column column)
{
    return header->place[column] >= 0;
}

/* The column that a heading stands for, or DATA_COLUMN_COUNT. */
enum data_column column_headed(const char *heading);

/* Fails if a column is there twice, or one that the others need is missing. */
bool header_read(struct header *header, const GPtrArray *headings, struct origin at,
                 struct error *err);

/* The cell, or "" for a word such as NULL in its place. A file or a dataset may have any name,
 * and a size must be given. */
const char *column_value(enum data_column column, const char *cell);

struct listed_row {
    const char *cells[DATA_COLUMN_COUNT]; /* empty where there is nothing */
    struct origin at;
};

/* A sum as a spreadsheet or `du -c` adds it: a word such as "Total", and otherwise only numbers. */
bool listed_row_is_total(const struct listed_row *row);

/* Fails unless that row's size is `bytes`. So no file that is called "total" is lost unnoticed. */
bool listed_row_check_total(const struct listed_row *row, uint64_t bytes, struct error *err);

/* Checks every cell. `*file` becomes the caller's, with one replica at most, or is left alone if
 * the row only places a machine or a rack. */
bool listed_row_read(const struct listed_row *row, struct data_file **file, struct error *err);
