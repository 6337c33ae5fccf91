/* disk.h: what all who keep files need. */
#pragma once

#include <errno.h>

#include "common/error.h"

enum {
    DISK_RETRY_MS = 1000 /* after a write that found no room */
};

/* Whether a write that failed with this errno may succeed once somebody has made room. */
static inline bool disk_lacks_room(int code)
{
    return code == ENOSPC || code == EDQUOT || code == EFBIG;
}

/* Makes the names in it durable. */
bool disk_sync_directory(const char *path, struct error *err);

/* As much of it as can be removed. It follows no link, and stays on one file system. */
void disk_remove_tree(const char *path);
