/* hook.h: a site's programs for tasks, which take a JSON object on stdin and print one.
 *
 * A hook runs with the rights of whoever needs it, who is always the task's owner. */
#pragma once

#include <jansson.h>

#include "common/config/settings.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* The program for "REFINE" or the like: that of the experiment, which may be NULL, or else the
 * site's. NULL if there is neither. */
const char *hook_find(const struct hook_settings *hooks, const char *point, const char *experiment);

struct hook {
    const char *program;
    int64_t time_limit_ms;
    int64_t most_at_once; /* of this program, on this host */
};

/* Waits for its turn, and then for the program. The answer is the caller's, and is an empty object
 * if nothing was printed. NULL if the program fails, is late or prints anything else. */
json_t *hook_call(struct hook hook, const json_t *question, struct error *err);

/* JSON cannot hold bytes that are not UTF-8: each becomes U+FFFD. */
json_t *json_text(const char *text);
