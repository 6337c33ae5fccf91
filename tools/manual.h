/* manual.h: the parts of the man pages that come from croft's tables, in scdoc's markup. */
#pragma once

#include "tools/command.h"

/* A term in bold, a remark on it or NULL, and a paragraph below. All are plain text. */
void manual_print_entry(const char *term, const char *remark, const char *meaning);

/* A subsection for each. */
void manual_print_commands(const struct command *const *commands, size_t count);
