/* config.h: HTCondor's configuration, as text by name. settings.h gives it types. */
#pragma once

#include "common/error.h"

struct config;

struct config_request {
    const char *path;      /* from --config; NULL for $CROFT_CONFIG, $CONDOR_CONFIG or installed */
    const char *subsystem; /* such as "STARTD", whose prefixed knobs win; or NULL */
    const struct remarks *warnings; /* or NULL */
};

/* Reads the main file, what it leads to, and the environment's overrides. With no main file
 * named or installed, the built-in defaults stand alone. NULL on failure. */
struct config *config_load(const struct config_request *request, struct error *err);
void config_destroy(struct config *config);
DEFINE_OWNED(config, config_destroy)

/* Applies "KNOB=VALUE" from the command line, which also beats the subsystem's prefixed knob. */
bool config_override(struct config *config, const char *assignment, struct error *err);

/* Whether anything has looked at a knob that was set. */
bool config_was_read(const struct config *config, const char *name);

/* The main file, or NULL if there is none. */
const char *config_path(const struct config *config);

/* `*value` becomes the caller's: the expanded text, or NULL if the knob is undefined or empty. */
bool config_value(const struct config *config, const char *name, char **value, struct error *err);

/* The built-in defaults overridden by `text`, and by nothing in the environment. */
struct config *config_from_text(const char *text, const char *subsystem, struct error *err);

/* The subsystem that it was loaded for, "TOOL" if none. */
const char *config_subsystem(const struct config *config);

/* Where a knob was last set; NOWHERE if it was not. */
struct origin config_origin(const struct config *config, const char *name);

/* The unexpanded values, with their history: see macros.h. */
struct macros *config_macros(const struct config *config);
