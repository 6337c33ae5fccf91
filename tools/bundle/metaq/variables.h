/* variables.h: the METAQ_ variables of a job script, which launch.sh passes on as NAME=VALUE. */
#pragma once

#include "tools/bundle/allocation.h"
#include "tools/bundle/metaq/chooser.h"

enum after_theft {
    THEFT_NEXT_TASK,
    THEFT_NEXT_FOLDER,
    THEFT_FIRST_FOLDER,
};

struct variables {
    char *root; /* absolute, as the folders are */
    char *job_id;
    char *machine;
    GPtrArray *folders;
    char *sort_command;
    struct size total;
    struct size least;
    struct size most;
    int64_t run_time_ms; /* or NEVER, if the allocation has an end of its own */
    int64_t most_launches;
    int64_t most_running;
    bool loops_forever;
    enum after_theft after_theft;
    int64_t pass_interval_ms;
    int64_t saturated_interval_ms;
    int64_t launch_pause_ms;
    int64_t verbosity;
};

/* The allocation fills in for required ones that are missing. An empty value is as good as none,
 * and METAQ_TASK_FOLDERS may be repeated. NULL on failure. */
struct variables *variables_read(const char *root, const GPtrArray *assignments,
                                 const struct allocation *allocation, struct error *err);
void variables_destroy(struct variables *variables);
DEFINE_OWNED(variables, variables_destroy)

/* The detail that METAQ_VERBOSITY allows. Faults in the user's files are always reported. */
enum verbosity {
    SAY_TROUBLE = 1,
    SAY_TASKS,
    SAY_CHOICES,
    SAY_LISTINGS,
    SAY_FLAGS,
};

/* A line on stderr, after the time of day. */
void variables_say(const struct variables *variables, enum verbosity level, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
