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

static void note_remark(void *notes, const struct error *remark)
{
    g_autofree char *text = error_text(remark);
    note(notes, LOG_LEVEL_WARNING, "%s", text);
}

struct remarks notes_remarks(const struct notes *notes)
{
    return (struct remarks){note_remark, (void *)notes};
}
