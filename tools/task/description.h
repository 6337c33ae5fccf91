/* description.h: a task as its owner wrote it, in JSON or as a submit file with task commands.
 *
 * Both come to the same: keys, which the site may refine, and a job that the submit language makes.
 */
#pragma once

#include "common/hook.h"
#include "queue/task/spec.h"

struct description_request {
    const char *path;
    const struct settings *settings; /* with SETTINGS_HOST and SETTINGS_SUBMIT */
    struct classad_context *context;
    const char *owner;
    bool is_dry_run;
    bool is_simulated; /* no hook runs, no program need exist, and any machine will do */
};

struct description {
    struct description_request request;
    json_t *keys;
    struct classad *parameters;
    struct task_spec *spec;
    struct classad *job;
    json_t *commands;  /* for the submit language, from JSON; or NULL */
    GHashTable *lines; /* of the keys */
};

/* NULL on failure. */
struct description *description_read(const struct description_request *request, struct error *err);
void description_destroy(struct description *description);
DEFINE_OWNED(description, description_destroy)

/* Where a key was written; and its value, or NULL unless that is a text. */
struct origin description_origin(const struct description *description, const char *key);
const char *description_text(const struct description *description, const char *key);

/* Gives the error the task's file, and the line of the key with which its cause begins. Returns
 * false. */
bool description_blame(const struct description *description, struct error *err);

/* Calls the site's hook, if there is one for the task's experiment. `*answer` is the caller's, and
 * NULL without a hook. */
bool description_call_hook(const struct description *description, const char *point,
                           json_t *question, json_t **answer, struct error *err);
