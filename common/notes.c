#include "common/notes.h"

#include <stdarg.h>

void note(const struct notes *notes, enum log_level level, const char *format, ...)
{
    if (!notes->write || level > notes->most)
        return;
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    notes->write(notes->arg, level, text);
}
