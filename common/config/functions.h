/* functions.h: $INT(), $ENV(), $Fnx() and the other macro functions. */
#pragma once

#include "common/config/expand.h"

/* Only the upper-case spelling of a name counts. */
bool macro_function_exists(const char *name);

/* Appends the result. `arguments` is the text between the parentheses. */
bool macro_function_call(struct expansion *expansion, const char *name, const char *arguments,
                         GString *out);
