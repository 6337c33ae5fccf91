/* tasks.h: the tasks of a simulation, read as `croft task submit` reads them. */
#pragma once

#include "tools/simulator/simulation.h"

struct task_files;

/* `settings` have the host and submit sections. NULL on failure. */
struct task_files *task_files_read(const GPtrArray *paths, const struct settings *settings,
                                   struct classad_context *context, struct error *err);
void task_files_destroy(struct task_files *files);
DEFINE_OWNED(task_files, task_files_destroy)

void task_files_offer(struct task_files *files, struct simulation_setup *setup);

/* After the run: the caller's array of struct task_result. */
GArray *task_files_results(const struct task_files *files, int64_t start_s);
