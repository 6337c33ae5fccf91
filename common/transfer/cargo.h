/* cargo.h: which of a job's files travel, and what each is called at either end.
 *
 * The agent and the porter each work this out from the job's ad, so neither needs to believe the
 * other. On the way, a file has its name in the sandbox. Nothing here touches a file. */
#pragma once

#include <errno.h>

#include "classad/eval.h"
#include "common/error.h"

/* In the sandbox. */
#define CARGO_OUTPUT_NAME "_condor_stdout"
#define CARGO_ERROR_NAME "_condor_stderr"

/* Of the files that are written aside. No name that travels may have a part that begins so. */
#define CARGO_ASIDE_PREFIX ".croft-aside-"

/* The subcode of a job that is held because its agent stayed away. The agent releases it. */
#define CARGO_AGENT_AWAY EHOSTDOWN

enum cargo_return {
    RETURN_ON_EXIT,
    RETURN_ON_EXIT_OR_EVICT,
    RETURN_ON_SUCCESS,
};

struct cargo {
    char *directory; /* Iwd */

    /* As the ad has them, so perhaps relative to that. NULL for one that does not travel. */
    char *executable;
    char *image; /* of its container */
    char *input;
    char *output;
    char *error; /* also NULL if it is the output */
    bool error_is_output;

    char *log; /* absolute; or NULL */
    char **inputs;
    char **outputs;     /* NULL for whatever is new or changed */
    GHashTable *listed; /* the same, as a set */
    GHashTable *remaps;
    bool keeps_paths;
    enum cargo_return when;
    int64_t success_code;
    int64_t lease_ms;
};

/* Whether the job's files travel if it runs in that slot. */
bool cargo_is_needed(const struct classad *job, const struct classad *slot);

/* A small ad with all that the next function reads, and every $$(X) filled in. `env` has the job
 * as MY and the slot as TARGET. The caller owns the result. NULL on failure. */
struct classad *cargo_describe(struct classad_env env, struct error *err);

/* NULL on failure. */
struct cargo *cargo_create(const struct classad *description, struct error *err);
void cargo_destroy(struct cargo *cargo);
DEFINE_OWNED(cargo, cargo_destroy)

/* For what a user writes in transfer_output_files. */
bool cargo_check_output(const char *entry, struct error *err);

/* From "a = b; c = d". The caller owns the table. NULL on failure. */
GHashTable *cargo_parse_remaps(const char *text, struct error *err);

/* Whether a name that has travelled is made of ordinary parts, and so leads only downwards. */
bool cargo_name_is_plain(const char *name);

/* The caller frees each. Where a path of the ad is on the submit host, and what it is called in
 * the sandbox. That is empty for a directory whose contents go to the top. */
char *cargo_path(const struct cargo *cargo, const char *entry);
char *cargo_input_name(const struct cargo *cargo, const char *entry);

/* The user chose `anchor`, which is absolute. The sender chose `rest`, which is plain or empty. */
struct place {
    char *anchor;
    char *rest;
};

void place_clear(struct place *place);

/* Where something of the sandbox belongs on the submit host. False if the job has no such output.
 */
bool cargo_place_output(const struct cargo *cargo, const char *name, bool is_directory,
                        struct place *place);
