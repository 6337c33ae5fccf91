/* pid_file.h: RUN/<name>.pid, and the lock that says that its process lives.
 *
 * The lock is a POSIX record lock: a forked child does not inherit it, and anyone can ask who
 * holds it without taking it. Its holder must not open the file again, which would drop it. */
#pragma once

#include <sys/types.h>

#include "common/error.h"

struct pid_file;

/* NULL on failure, as when another process holds the file. */
struct pid_file *pid_file_create(const char *run_dir, const char *name, struct error *err);

/* Removes the file, unless called in a forked child. Accepts NULL. */
void pid_file_destroy(struct pid_file *file);

/* The other process that holds the file, or 0. */
pid_t pid_file_holder(const char *run_dir, const char *name);
