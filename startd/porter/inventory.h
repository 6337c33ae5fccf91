/* inventory.h: the files at the top of the working directory, to tell later which have changed. */
#pragma once

#include "common/transfer/line.h"

bool inventory_take(const char *record, struct fault *fault);

/* The names of those that are not as in the record, sorted. The caller owns them. NULL on failure.
 */
GPtrArray *inventory_changes(const char *record, struct fault *fault);
