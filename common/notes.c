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

void note_at(const struct notes *notes, struct origin at, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *cause = g_strdup_vprintf(format, args);
    va_end(args);
    struct error warning;
    error_at(&warning, at, "%s", cause);
    g_autofree char *text = error_text(&warning);
    note(notes, LOG_LEVEL_WARNING, "%s", text);
}
