/* template.h: the job of which a task's are copies, as the submit language makes it. */
#pragma once

#include "tools/task/description.h"

/* Completes the description. `submit_text` is its file, from which the keys are then taken; or NULL
 * if they have come as JSON. */
bool template_make(struct description *description, const char *submit_text, struct error *err);
