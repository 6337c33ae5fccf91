/* times.c: the present, and making instants and spans. */
#include <math.h>
#include <string.h>

#include "classad/functions/builtins.h"
#include "classad/syntax/intern.h"

/* The years 1 to 9999, within which every instant and span can be printed and read back. */
#define EARLIEST_S INT64_C(-62135510400)
#define LATEST_S INT64_C(253402214399)

struct classad_value builtin_time(const struct call *call)
{
    return classad_integer(call->evaluation->now_s);
}

int32_t call_local_offset_s(const struct call *call, int64_t unix_s)
{
    const struct classad_host *host = &call->evaluation->context->host;
    return host->utc_offset_s ? host->utc_offset_s(host->arg, unix_s) : 0;
}

struct classad_value builtin_day_time(const struct call *call)
{
    int64_t wall_s = call->evaluation->now_s + call_local_offset_s(call, call->evaluation->now_s);
    int64_t since_midnight_s = (wall_s % DAY_S + DAY_S) % DAY_S;
    return (struct classad_value){.type = CLASSAD_RELTIME, .real = (double)since_midnight_s};
}

struct classad_value builtin_time_zone_offset(const struct call *call)
{
    return (struct classad_value){.type = CLASSAD_RELTIME,
                                  .real = call_local_offset_s(call, call->evaluation->now_s)};
}

static struct classad_value instant(int64_t unix_s, int64_t utc_offset_s)
{
    if (unix_s < EARLIEST_S || unix_s > LATEST_S || utc_offset_s <= -DAY_S || utc_offset_s >= DAY_S)
        return CLASSAD_ERROR_VALUE;
    return (struct classad_value){
        .type = CLASSAD_ABSTIME, .utc_offset_s = (int32_t)utc_offset_s, .integer = unix_s};
}

/* Reads exactly `digits` digits, after any of `separators`. On false nothing has changed. */
static bool read_field(const char **at, const char *separators, int digits, int *field)
{
    const char *next = *at + strspn(*at, separators);
    int number = 0;
    for (; digits; digits--, next++) {
        if (!g_ascii_isdigit(*next))
            return false;
        number = 10 * number + (*next - '0');
    }
    *at = next;
    *field = number;
    return true;
}

/* All that is left: nothing, Z, +02:00 or -0530. Nothing leaves `*utc_offset_s` alone. */
static bool read_zone(const char *text, int64_t *utc_offset_s)
{
    text += strspn(text, " ");
    if (!*text)
        return true;
    char sign = *text++;
    int hours = 0;
    int minutes = 0;
    if (sign != 'Z' && sign != 'z' &&
        !(strchr("+-", sign) && read_field(&text, "", 2, &hours) &&
          read_field(&text, ":", 2, &minutes)))
        return false;
    *utc_offset_s =
        (sign == '-' ? -1 : 1) * ((int64_t)hours * HOUR_S + (int64_t)minutes * MINUTE_S);
    return !text[strspn(text, " ")];
}

/* 2024-03-01T12:30:05+02:00, where separators, the zone and the smaller units may be left out. */
static struct classad_value read_instant(const struct call *call, const char *text,
                                         int64_t utc_offset_s)
{
    int year = 0;
    int month = 1;
    int day = 1;
    int hour = 0;
    int minute = 0;
    int second = 0;
    if (!read_field(&text, " ", 4, &year))
        return CLASSAD_ERROR_VALUE;
    if (read_field(&text, "-/. ", 2, &month) && read_field(&text, "-/. ", 2, &day) &&
        read_field(&text, "Tt_ ", 2, &hour) && read_field(&text, ":", 2, &minute))
        read_field(&text, ":", 2, &second);
    g_autoptr(GDateTime) date = g_date_time_new_utc(year, month, day, hour, minute, second);
    if (!date)
        return CLASSAD_ERROR_VALUE;
    int64_t wall_s = g_date_time_to_unix(date);
    if (call->count == 1)
        utc_offset_s = call_local_offset_s(call, wall_s - call_local_offset_s(call, wall_s));
    if (!read_zone(text, &utc_offset_s))
        return CLASSAD_ERROR_VALUE;
    return instant(wall_s - utc_offset_s, utc_offset_s);
}

/* absTime([when [, utc_offset_s]]) */
struct classad_value builtin_abs_time(const struct call *call)
{
    struct classad_value when = call->count ? call->args[0] : builtin_time(call);
    struct classad_value offset =
        call->count > 1 ? call_to_integer(call->args[1]) : classad_integer(when.utc_offset_s);
    if (offset.type != CLASSAD_INTEGER || offset.integer <= -DAY_S || offset.integer >= DAY_S ||
        when.type == CLASSAD_BOOLEAN)
        return CLASSAD_ERROR_VALUE;
    if (when.type == CLASSAD_STRING)
        return read_instant(call, when.string->text, offset.integer);
    bool is_local = call->count < 2 && when.type != CLASSAD_ABSTIME;
    when = call_to_integer(when);
    if (when.type != CLASSAD_INTEGER)
        return when;
    return instant(when.integer,
                   is_local ? call_local_offset_s(call, when.integer) : offset.integer);
}

/* The seconds in the unit that `mark` ends. A colon ends hours if another colon follows. */
static int unit_before(const char *mark)
{
    switch (g_ascii_tolower(*mark)) {
    case '+':
    case 'd':
        return DAY_S;
    case 'h':
        return HOUR_S;
    case 'm':
        return MINUTE_S;
    case ':':
        return strchr(mark + 1, ':') ? HOUR_S : MINUTE_S;
    case 's':
    case '\0':
        return 1;
    default:
        return 0;
    }
}

/* -1+02:03:04.5 or 1d 2h 3m 4.5s, with any of the units. NaN for anything else. */
static double read_span(const char *text)
{
    text += strspn(text, " ");
    bool negative = *text == '-';
    text += negative;
    double total_s = 0;
    int larger_unit_s = INT_MAX;
    do {
        char *mark = NULL;
        double number = g_ascii_isdigit(*text) ? g_ascii_strtod(text, &mark) : NAN;
        if (!mark)
            return NAN;
        mark += strspn(mark, " ");
        int unit_s = unit_before(mark);
        if (!unit_s || unit_s >= larger_unit_s)
            return NAN;
        total_s += number * unit_s;
        larger_unit_s = unit_s;
        text = *mark ? mark + 1 + strspn(mark + 1, " ") : mark;
    } while (*text);
    return negative ? -total_s : total_s;
}

struct classad_value builtin_rel_time(const struct call *call)
{
    struct classad_value given = call->args[0];
    struct classad_value span = given.type == CLASSAD_STRING
                                    ? classad_real(read_span(given.string->text))
                                    : call_to_real(given);
    if (span.type != CLASSAD_REAL)
        return span;
    if (given.type == CLASSAD_BOOLEAN || !(fabs(span.real) <= LATEST_S))
        return CLASSAD_ERROR_VALUE;
    span.type = CLASSAD_RELTIME;
    return span;
}
