/* notes.h: how a core says something to the log without touching a file. */
#pragma once

#include "common/error.h"

enum log_level {
    LOG_LEVEL_ERROR,
    LOG_LEVEL_WARNING,
    LOG_LEVEL_INFO,
    LOG_LEVEL_DEBUG,
};

/* All zero discards every note. */
struct notes {
    void (*write)(void *arg, enum log_level level, const char *text);
    void *arg;
    enum log_level most; /* anything more talkative is not even formatted */
};

void note(const struct notes *notes, enum log_level level, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Notes each as a warning. The result borrows `notes`. */
struct remarks notes_remarks(const struct notes *notes);
