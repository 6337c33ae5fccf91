/* launch.h: from a job's ad and its slot's to all that it takes to start the process.
 *
 * Like a core, this touches no file, clock or environment. */
#pragma once

#include "classad/ad.h"
#include "common/config/settings.h"
#include "common/job.h"

/* For a job that needs an usher: see usher/order.h. Otherwise they may be NULL. */
struct launch_helpers {
    const char *usher;
    const char *rsh;
    const char *gateway;
    const char *claim;
};

struct launch_request {
    const struct classad *job;
    const struct classad *slot; /* claimed: see slot_ad_claimed() */
    const char *scratch_dir;
    int64_t now_ms;
    struct launch_settings settings;
    struct launch_helpers helpers;
};

/* To be made in the scratch directory. */
struct launch_file {
    const char *name;
    char *content;
};

struct launch {
    char *directory;  /* the other paths may be relative to it */
    char **arguments; /* the first is the executable */
    char **environment;
    char *input;
    char *output;
    char *error;
    char *cargo;   /* from cargo_describe(), encoded; NULL unless the job's files travel */
    GArray *files; /* of struct launch_file */
    int stop_signal;
    char *owner;
    char *uid_domain;
    bool run_as_owner;
    int32_t cpus;
    int32_t memory_mib;
    int64_t threads;  /* that each of its processes should start */
    GArray *affinity; /* of uint32_t: the processors that it is pinned to; perhaps none */
};

/* NULL if the job is at fault; `hold` then says how, and `err` why. */
struct launch *launch_create(const struct launch_request *request, enum hold_code *hold,
                             struct error *err);
void launch_destroy(struct launch *launch);
DEFINE_OWNED(launch, launch_destroy)

/* For those who add to a launch. */

void launch_impose(struct launch *launch, const char *variable, const char *value);

/* Puts words, up to a NULL, before the command. */
void launch_prefix(struct launch *launch, const char *const *words);

/* A shell would look a bare name up in PATH. The first gives the caller's absolute path, and the
 * second puts such a path in place of the command's first word. */
char *launch_path(const struct launch *launch, const char *name);
void launch_locate_executable(struct launch *launch);
