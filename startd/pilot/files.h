/* files.h: the pilot's work on files. It has the rights of the job's user, and no others. */
#pragma once

#include "common/error.h"

/* Makes the directories that are missing. Once it succeeds the file is on disk, and before that no
 * part of it has the new name. `*bytes` becomes its size. */
bool files_move(const char *from, const char *to, int64_t *bytes, struct error *err);

bool files_copy(const char *from, const char *to, struct error *err);
bool files_concatenate(char *const *paths, const char *to, struct error *err);

/* The regular files that match, in order. The array is the caller's. */
GPtrArray *files_matching(const char *pattern);

bool files_is_pattern(const char *name);

/* It follows no link. */
int64_t files_size_kib(const char *directory);

/* The last line that is not blank of what descriptor 2 has been given, or NULL. It is the caller's.
 */
char *files_last_complaint(void);
