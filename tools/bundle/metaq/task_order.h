/* task_order.h: putting tasks in order with the user's METAQ_SORT_TASKS. */
#pragma once

#include "common/error.h"

/* Gives the keys of `tasks`, which are paths, to the command. Returns their values in the order of
 * its output, without those that it leaves out. NULL if it fails. */
GPtrArray *task_order(GTree *tasks, const char *command, struct error *err);
