#include "tools/pool/moment.h"

#include "tools/simulator/inputs/notation.h"

enum direction {
    BEHIND = -1,
    AHEAD = 1,
};

/* GLib insists on the seconds. */
static GDateTime *parse_date_and_time(const char *text)
{
    g_autoptr(GRegex) minutes = g_regex_new("[T ]\\d\\d:\\d\\d(?![:\\d])", 0, 0, NULL);
    g_autofree char *whole = g_regex_replace(minutes, text, -1, 0, "\\0:00", 0, NULL);
    g_autoptr(GTimeZone) local = g_time_zone_new_local();
    return g_date_time_new_from_iso8601(whole, local);
}

static GDateTime *parse_date(const char *text)
{
    g_autofree char *midnight = g_strconcat(text, "T00:00", NULL);
    return parse_date_and_time(midnight);
}

static GDateTime *parse_time_of_day(const char *text, GDateTime *now, enum direction direction)
{
    g_autofree char *today = g_date_time_format(now, "%F");
    g_autofree char *whole = g_strconcat(today, "T", text, NULL);
    g_autoptr(GDateTime) at = parse_date_and_time(whole);
    return at ? g_date_time_add_days(at, g_date_time_compare(at, now) == direction ? 0 : direction)
              : NULL;
}

static GDateTime *parse_span(const char *text, GDateTime *now, enum direction direction)
{
    int64_t seconds = 0;
    struct error ignored;
    return notation_seconds(text, &seconds, &ignored)
               ? g_date_time_add(now, direction * seconds * G_TIME_SPAN_SECOND)
               : NULL;
}

static GDateTime *parse_any(const char *text, GDateTime *now, enum direction direction)
{
    if (!g_str_is_ascii(text))
        return NULL;
    if (!strchr(text, ':'))
        return strchr(text, '-') ? parse_date(text) : parse_span(text, now, direction);
    GDateTime *at = parse_date_and_time(text);
    return at ? at : parse_time_of_day(text, now, direction);
}

static bool refuse(const char *text, struct error *err)
{
    return error_set(err, "\"%.200s\" is not a time such as 90m, 08:00 or 2031-05-06T08:00", text);
}

bool moment_parse_past(const char *text, int64_t *at_s, struct error *err)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autoptr(GDateTime) at = parse_any(text, now, BEHIND);
    if (!at)
        return refuse(text, err);
    *at_s = g_date_time_to_unix(at);
    return true;
}

bool moment_parse_deadline(const char *text, int64_t *at_ms, struct error *err)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autoptr(GDateTime) at = parse_any(text, now, AHEAD);
    if (!at)
        return refuse(text, err);
    GTimeSpan ahead_us = g_date_time_difference(at, now);
    if (ahead_us < 0)
        return error_set(err, "%s has passed", text);
    if (ahead_us > NOTATION_LONGEST_S * G_TIME_SPAN_SECOND)
        return error_set(err, "%s is over ten years away", text);
    *at_ms = g_date_time_to_unix(at) * MS_PER_S +
             g_date_time_get_microsecond(at) / G_TIME_SPAN_MILLISECOND;
    return true;
}
