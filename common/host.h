/* host.h: what only this machine can tell. */
#pragma once

#include "classad/context.h"

/* It may ask for home directories and the time zone. */
struct classad_context *host_context_create(uint32_t seed);

/* The encoded ad that another of our programs left at `path`, or NULL. */
struct classad *host_read_ad(struct classad_context *context, const char *path);

/* Of croft-`name`, which is beside this program. The caller frees it. */
char *host_program_path(const char *name);

/* For spans of time, whatever is done to the date. */
int64_t monotonic_ms(void);
