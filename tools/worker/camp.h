/* camp.h: a worker's directory on one node, with the key and configuration of its daemons.
 *
 * The configuration has three layers: defaults that suit a worker, the site's file, and what must
 * hold whatever that says. The last is passed in the environment, which beats every file. */
#pragma once

#include "common/config/settings.h"
#include "tools/worker/attributes.h"

struct camp_plan {
    const char *pool; /* HOST:PORT, the socket of a gate, or a directory that a relay serves */
    const char *key_path;
    const char *node;        /* NULL for Slurm's name of it, or else the host's */
    const char *site_config; /* or NULL */
    const char *parent_dir;  /* NULL for $TMPDIR */
    const char *logs_dir;    /* NULL if the logs are to go with the rest */
    int64_t deadline_s;      /* 0 for none, as is the next */
    int64_t idle_s;
    const char *pulse_path; /* NULL if the idle time is this node's own */
};

struct camp {
    char *directory;
    char *config_path;
    char *relay_socket; /* where the startd will dial, if the pool is a directory; else NULL */
    struct classad_context *context;
    struct settings *settings; /* the host section */
};

/* Changes this process's environment, for the daemons to inherit. NULL on failure. */
struct camp *camp_pitch(const struct camp_plan *plan, struct error *err);

/* Removes the directory. Accepts NULL. */
void camp_strike(struct camp *camp);
DEFINE_OWNED(camp, camp_strike)

/* Sets a knob, over all files, for the daemons that start from now on. `text` is not expanded. */
void camp_force(const char *knob, const char *text);

/* What STARTD_ATTRS must be for slots to show the lines that the next function appends. */
#define CAMP_STARTD_ATTRS "$(STARTD_ATTRS) " WORKER_ATTRIBUTE " " WORKER_BLOCK_ATTRIBUTE

void camp_append_identity(GString *config, const char *worker_name);

/* Appends the line that has a configuration read the file at `path`. */
void camp_append_include(GString *config, const char *path);
