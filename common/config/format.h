/* format.h: printf's notation, for formats that users write. None of one reaches printf. */
#pragma once

#include "common/error.h"

/* Each appends `format` with the value in place of its one conversion, such as %03d. False if
 * it has none, several, or one for another type. */
bool format_integer(GString *out, const char *format, int64_t integer);
bool format_real(GString *out, const char *format, double real);
bool format_string(GString *out, const char *format, const char *string);
