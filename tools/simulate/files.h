/* files.h: what can be known of a plan's files before a long run, or a lost dump, shows it. */
#pragma once

#include "tools/simulate/plan.h"

/* No output is an input or another output, and at most one input is the standard one. */
bool files_check_apart(const struct plan *plan, struct error *err);

/* Whether a second run could read the inputs. */
bool files_check_rereadable(const struct plan *plan, struct error *err);

/* Every run that is asked for can read the inputs, and the report has somewhere to go. */
bool files_check_usable(const struct plan *plan, struct error *err);
