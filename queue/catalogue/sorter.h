/* sorter.h: rows by the name of their file, however many there are.
 *
 * Whenever its memory is full it writes a sorted run to a nameless file in TMPDIR, and in the end
 * it merges the runs. Rows of one name keep their order. */
#pragma once

#include "common/data_file.h"

struct sorted_row {
    struct data_file *file;
    struct origin at; /* whose file's name must outlive the sorter */
};

struct sorter;

struct sorter *sorter_create(size_t memory_bytes);
void sorter_destroy(struct sorter *sorter);
DEFINE_OWNED(sorter, sorter_destroy)

/* Copies the row. */
bool sorter_add(struct sorter *sorter, struct sorted_row row, struct error *err);

/* Once all are added. The row's file is the caller's, and NULL at the end. */
bool sorter_next(struct sorter *sorter, struct sorted_row *row, struct error *err);
