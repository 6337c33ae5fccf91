/* status_locality.h: `croft status --locality`: how near to their data jobs have started. */
#pragma once

#include "tools/command.h"

/* Returns the exit status. */
int status_locality(const struct arguments *arguments);
