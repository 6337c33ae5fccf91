/* script.h: starting a claimed task's script, with its output going to its logs. */
#pragma once

#include <sys/types.h>

#include "tools/bundle/metaq/backlog.h"

/* The script's pid. On failure 0, and `*is_its_fault` says whether another try would be in vain.
 * A script that wants mending is left as it is, and a copy in the tree's job folder is run. */
pid_t script_start(const struct tree *tree, const struct claimed_task *task, const char *log_path,
                   bool *is_its_fault, struct error *err);
