/* lines.h: a configuration, submit or item file, line by line.
 *
 * Any kind of line end, a byte order mark and blanks around a line make no difference. */
#pragma once

#include "common/error.h"

enum {
    LINES_MAX_BYTES = 256 << 20
};

struct lines;

/* NULL on failure, whose place is left for the caller to give. The path "-" is stdin. */
struct lines *lines_from_file(const char *path, struct error *err);

/* What a command prints. Its words are split as a shell would, but no shell runs. */
struct lines *lines_from_command(const char *command, struct error *err);

/* A command if `source` ends in `|`, else a file. */
struct lines *lines_from_source(const char *source, struct error *err);
bool lines_source_is_command(const char *source);

struct lines *lines_from_text(const char *text, const char *name);

/* For text that the user did not write: every line is said to be at `origin`. */
struct lines *lines_on_behalf_of(const char *text, struct origin origin);

void lines_destroy(struct lines *lines);
DEFINE_OWNED(lines, lines_destroy)

/* Each skips blank lines, and gives NULL at the end. A result lasts until the next call. */
const char *lines_next_plain(struct lines *lines);
const char *lines_next(struct lines *lines); /* also skips comments and joins continued lines */

/* Where the last result began. The file's name lasts as long as the process. */
struct origin lines_origin(const struct lines *lines);
