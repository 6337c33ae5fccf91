/* error.h: a failure that says where and why.
 *
 * The lowest layer states the cause, each caller adds what only it knows, and whoever handles
 * the failure reports it, once. An error owns no memory. */
#pragma once

#include <glib.h>
#include <limits.h>
#include <stdbool.h>

#include "classad/context.h"

#define UNUSED __attribute__((unused))

/* A place in the user's input. `file` is NULL if there is none, and `line` 0 for a whole file. */
struct origin {
    const char *file;
    int line;
};

#define NOWHERE ((struct origin){0})

struct error {
    char file[PATH_MAX];
    int line;
    char cause[1024];
};

/* Each of these returns false. */
bool error_set(struct error *err, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool error_at(struct error *err, struct origin at, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The cause is the formatted text, a colon, and what errno says. */
bool error_errno(struct error *err, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Puts "context: " in front of the cause, and records `at` unless a place is known already. */
bool error_wrap(struct error *err, struct origin at, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* "file:line: cause", or as much of that as is known. The caller frees it. */
char *error_text(const struct error *err);

/* Prints that on stderr, with the program's name where there is no file. */
void error_report(const struct error *err);

/* Takes faults or warnings that do not stop the work. */
struct remarks {
    void (*add)(void *arg, const struct error *remark);
    void *arg;
};

/* With NULL for `remarks`, it goes to stderr as "file:line: warning: ...". */
void remark(const struct remarks *remarks, struct origin at, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
