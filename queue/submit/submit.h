/* submit.h: HTCondor's submit language, from a file to job ads.
 *
 * Jobs are handed over as they are made, so a fault may come to light after some have been:
 * whoever takes them must be able to drop them all. Warnings go to stderr. */
#pragma once

#include "common/config/settings.h"

struct macros;

struct submit_request {
    const char *path;                /* "-" for stdin */
    const GPtrArray *prepended;      /* statements to run before the file */
    const GPtrArray *appended;       /* statements to run before its first `queue` */
    const char *queue;               /* what follows `queue`, for a file without one; or NULL */
    const char *batch_name;          /* overrides the file's; or NULL */
    const struct settings *settings; /* with SETTINGS_HOST and SETTINGS_SUBMIT */
    struct classad_context *context; /* that of the settings */
    const char *owner;
    int64_t now_s;
    bool dry_run; /* nothing will run: input, output and log need not be usable */
};

/* Either may fail, which ends the submission with its error. */
struct submit_sink {
    bool (*new_cluster)(void *arg, int32_t *cluster, struct error *err);

    /* The next job of the latest cluster. All jobs of a cluster have one base, and store little
     * more than their ProcId. The ad is borrowed, and will not change. */
    bool (*add_job)(void *arg, struct classad *job, struct error *err);
    void *arg;

    /* Or NULL. Sees the macros before each `queue` statement makes its jobs, and may add some. */
    bool (*see_macros)(void *arg, struct macros *macros, struct error *err);
};

bool submit_file(const struct submit_request *request, const struct submit_sink *sink,
                 struct error *err);
