/* data_files.h: tells a job which of its data files are on its machine. */
#pragma once

#include "classad/ad.h"

/* A line for each of the job's data files: its name, a tab, and its local path or nothing. NULL if
 * the job has none. The caller frees the result. */
char *data_files_listing(const struct classad *job);
