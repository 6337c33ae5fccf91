/* scratch.h: a job's own directory under EXECUTE.
 *
 * Whatever is done inside it is done with its owner's rights, so no link or swap can gain a job
 * anything. */
#pragma once

#include "startd/keeper/user.h"

/* For a system pool: fails if anybody but root could change what is in EXECUTE, or where it is. */
bool scratch_check_place(const char *execute_dir, struct error *err);

/* Of the directory beside it that the job's errands use. The caller frees it. */
char *scratch_private_path(const char *scratch_dir);

/* Makes it afresh, for `user` alone, or for us if that is NULL. */
bool scratch_create(const char *path, const struct user *user, struct error *err);

/* Each replaces whatever has its name. */
bool scratch_add_files(const char *path, Keeper__File *const *files, size_t count,
                       struct error *err);
void scratch_remove_files(const char *path, Keeper__File *const *files, size_t count);

/* Removes it however deep it is and whatever the modes in it, following no link and entering no
 * mount. True if it is gone. */
bool scratch_remove(const char *path);

/* The space that it takes, on the same terms. */
int64_t scratch_size_kib(const char *path);
