/* feeder_files.h: the columns of a feeder's table that give its jobs files. */
#pragma once

#include "tools/simulator/inputs/feeder_columns.h"

/* What a row at that place has before its fields are read. */
struct feeder_files feeder_files_default(struct origin at);

bool feeder_files_read_per_job(struct draft *draft, const char *text, struct error *err);
bool feeder_files_read_size(struct draft *draft, const char *text, struct error *err);
bool feeder_files_read_total(struct draft *draft, const char *text, struct error *err);
bool feeder_files_read_replicas(struct draft *draft, const char *text, struct error *err);
bool feeder_files_read_dataset(struct draft *draft, const char *text, struct error *err);
bool feeder_files_read_popularity(struct draft *draft, const char *text, struct error *err);
bool feeder_files_read_slowdown(struct draft *draft, const char *text, struct error *err);

/* The datasets of the rows so far. */
struct library;

struct library *library_create(void);
void library_destroy(struct library *library);
DEFINE_OWNED(library, library_destroy)

/* After a row's last field. Names its dataset if it has not, and refuses one that is too large, or
 * that an earlier row describes otherwise. The name must outlast the library's use. */
bool library_add(struct library *library, struct feeder_row *row, struct error *err);
