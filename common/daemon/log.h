/* log.h: a daemon's log file: a line for each note, with the time and the level.
 *
 * A file that a line would take past its size becomes NAME.old, after NAME.old has become
 * NAME.old.2, and so on for as many as are kept. A log that cannot be written stops nothing. */
#pragma once

#include "common/config/settings.h"

struct log;

/* Appends to the file. `settings` must outlive the result. NULL on failure. */
struct log *log_open(const struct log_settings *settings, struct error *err);
void log_close(struct log *log);
DEFINE_OWNED(log, log_close)

/* The same goes for these. Notes that were made before keep their level. */
void log_configure(struct log *log, const struct log_settings *settings);

struct notes log_notes(struct log *log);

/* Points stdout and stderr at the log, now and after each rotation. */
void log_capture_output(struct log *log);
