/* scratch.h: a job's own directory under EXECUTE. */
#pragma once

#include "startd/keeper/protocol.h"

/* Makes it afresh, holding the files that `run` lists. */
bool scratch_create(const char *path, const Keeper__Run *run, struct error *err);

/* Removes it however deep it is and whatever the modes in it, following no link and entering no
 * mount. True if it is gone. */
bool scratch_remove(const char *path);

/* The space that it takes, on the same terms. */
int64_t scratch_size_kib(const char *path);
