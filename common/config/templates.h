/* templates.h: what `use CATEGORY : NAME(ARGUMENTS)` stands for. */
#pragma once

#include "common/error.h"

/* Configuration text to g_free(); NULL on failure. `arguments` may be empty. */
char *template_text(const char *category, const char *name, const char *arguments,
                    struct error *err);

/* Takes "CATEGORY" or "CATEGORY:NAME". */
bool template_exists(const char *reference);
