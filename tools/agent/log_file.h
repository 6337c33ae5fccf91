/* log_file.h: appending to a user's log, which others may be writing too. */
#pragma once

#include "common/error.h"

struct log_append {
    char *path;
    int64_t earliest_offset; /* the file's size when the append was planned */
    GString *text;
    bool perhaps_begun; /* by an agent that was killed */
    bool lacked_room;   /* in the last attempt */
};

/* With no text as yet. */
struct log_append *log_append_plan(const char *path);
void log_append_destroy(struct log_append *append);

/* Appends the text in one write, creating the file if need be, and never waits long. If
 * it was perhaps begun, writes only what an earlier attempt has not. A failure adds nothing. */
bool log_append_perform(struct log_append *append, struct error *err);
