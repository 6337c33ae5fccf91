#include "common/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void set_origin(struct error *err, struct origin at)
{
    g_strlcpy(err->file, at.file ? at.file : "", sizeof err->file);
    err->line = at.line;
}

bool error_set(struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_vsnprintf(err->cause, sizeof err->cause, format, args);
    va_end(args);
    set_origin(err, NOWHERE);
    return false;
}

bool error_at(struct error *err, struct origin at, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_vsnprintf(err->cause, sizeof err->cause, format, args);
    va_end(args);
    set_origin(err, at);
    return false;
}

bool error_errno(struct error *err, const char *format, ...)
{
    const char *reason = g_strerror(errno);
    va_list args;
    va_start(args, format);
    g_autofree char *what = g_strdup_vprintf(format, args);
    va_end(args);
    return error_set(err, "%s: %s", what, reason);
}

bool error_wrap(struct error *err, struct origin at, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *context = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *cause = g_strdup(err->cause);
    g_snprintf(err->cause, sizeof err->cause, "%s: %s", context, cause);
    if (!*err->file)
        set_origin(err, at);
    return false;
}

char *error_text(const struct error *err)
{
    if (!*err->file)
        return g_strdup(err->cause);
    if (err->line == 0)
        return g_strdup_printf("%s: %s", err->file, err->cause);
    return g_strdup_printf("%s:%d: %s", err->file, err->line, err->cause);
}

void error_report(const struct error *err)
{
    g_autofree char *text = error_text(err);
    if (*err->file)
        fprintf(stderr, "%s\n", text);
    else
        fprintf(stderr, "%s: %s\n", program_invocation_short_name, text);
}

void remark(const struct remarks *remarks, struct origin at, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    struct error said;
    error_at(&said, at, "%s%s", remarks ? "" : "warning: ", text);
    if (remarks)
        remarks->add(remarks->arg, &said);
    else
        error_report(&said);
}
