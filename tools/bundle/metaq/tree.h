/* tree.h: one allocation's part of a METAQ tree, and the moves of a task through it.
 *
 *     a task folder --claim--> working/MACHINE/ID/ --file--> finished/, failed/, hold/ or priority/
 *
 * No move replaces a file. Where a name is taken, run.sh becomes run~ID.N.sh. */
#pragma once

#include "tools/bundle/metaq/variables.h"

struct tree;

/* Creates whatever folders are missing. It borrows the variables. NULL on failure. */
struct tree *tree_open(const struct variables *variables, struct error *err);

/* Also removes the working folder, if that is empty. */
void tree_close(struct tree *tree);
DEFINE_OWNED(tree, tree_close)

/* Of jobs/ID. */
const char *tree_job_folder(const struct tree *tree);

/* Returns the task's new path for the caller to free, or NULL. With `*is_stolen` there is no
 * error: another allocation was quicker. */
char *tree_claim(struct tree *tree, const char *path, bool *is_stolen, struct error *err);

/* Of a claimed task. The caller frees it. */
char *tree_log_path(const struct tree *tree, const char *claimed);

/* Moves a claimed task on, and returns its new path for the caller to free. If that fails, the
 * failure is reported and the task stays where it is. `origin` is where it was claimed. */
char *tree_file(struct tree *tree, const char *claimed, const char *origin,
                enum task_outcome outcome);

/* The same for a task that could not be started through no fault of its own. */
void tree_put_back(struct tree *tree, const char *claimed, const char *origin);
