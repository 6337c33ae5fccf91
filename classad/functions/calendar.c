/* calendar.c: instants and spans in parts, and as text. */
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <time.h>

#include "classad/functions/builtins.h"
#include "classad/syntax/node.h"

enum {
    FORMAT_MAX_GROWTH = 16, /* %c, the longest, makes 24 bytes of two */
};

/* The date and time on the clocks of the instant's own zone. */
static GDateTime *wall_clock(struct classad_value instant)
{
    int64_t wall_s = 0;
    if (__builtin_add_overflow(instant.integer, instant.utc_offset_s, &wall_s))
        return NULL;
    return g_date_time_new_from_unix_utc(wall_s);
}

/* A number is Unix time, seen from the local zone. */
static struct classad_value as_instant(const struct call *call, struct classad_value value)
{
    if (value.type == CLASSAD_INTEGER || value.type == CLASSAD_REAL)
        value = call_to_integer(value);
    if (value.type == CLASSAD_INTEGER) {
        value.type = CLASSAD_ABSTIME;
        value.utc_offset_s = call_local_offset_s(call, value.integer);
    }
    return value;
}

static void split_span(int64_t span_s, int64_t fields[FIELD_COUNT])
{
    fields[FIELD_DAYS] = span_s / DAY_S;
    fields[FIELD_HOURS] = span_s % DAY_S / HOUR_S;
    fields[FIELD_MINUTES] = span_s % HOUR_S / MINUTE_S;
    fields[FIELD_SECONDS] = span_s % MINUTE_S;
}

/* Fills in the fields that an instant, or a span, has. */
static bool split_time(struct classad_value time, int64_t fields[FIELD_COUNT])
{
    if (time.type == CLASSAD_RELTIME) {
        time = call_to_integer(time);
        split_span(time.integer, fields);
        return time.type == CLASSAD_INTEGER;
    }
    g_autoptr(GDateTime) date = time.type == CLASSAD_ABSTIME ? wall_clock(time) : NULL;
    if (!date)
        return false;
    fields[FIELD_YEAR] = g_date_time_get_year(date);
    fields[FIELD_MONTH] = g_date_time_get_month(date);
    fields[FIELD_DAY_OF_YEAR] = g_date_time_get_day_of_year(date) - 1;
    fields[FIELD_DAY_OF_MONTH] = g_date_time_get_day_of_month(date);
    fields[FIELD_DAY_OF_WEEK] = g_date_time_get_day_of_week(date) % G_DATE_SUNDAY;
    fields[FIELD_HOURS] = g_date_time_get_hour(date);
    fields[FIELD_MINUTES] = g_date_time_get_minute(date);
    fields[FIELD_SECONDS] = g_date_time_get_second(date);
    return true;
}

struct classad_value builtin_time_field(const struct call *call)
{
    int64_t fields[FIELD_COUNT] = {0};
    bool has_it = call->args[0].type == CLASSAD_RELTIME ? call->variant >= FIELD_DAYS
                                                        : call->variant != FIELD_DAYS;
    return has_it && split_time(call->args[0], fields) ? classad_integer(fields[call->variant])
                                                       : CLASSAD_ERROR_VALUE;
}

static void describe_instant(struct classad *ad, struct classad_value instant,
                             const int64_t fields[FIELD_COUNT])
{
    classad_set_string(ad, "Type", "AbsoluteTime");
    classad_set_integer(ad, "Year", fields[FIELD_YEAR]);
    classad_set_integer(ad, "Month", fields[FIELD_MONTH]);
    classad_set_integer(ad, "Day", fields[FIELD_DAY_OF_MONTH]);
    classad_set_integer(ad, "Hours", fields[FIELD_HOURS]);
    classad_set_integer(ad, "Minutes", fields[FIELD_MINUTES]);
    classad_set_integer(ad, "Seconds", fields[FIELD_SECONDS]);
    classad_set_integer(ad, "Offset", instant.utc_offset_s);
}

/* The largest unit that is not zero carries the sign. */
static void describe_span(struct classad *ad, double span_s, const int64_t fields[FIELD_COUNT])
{
    static const char *const names[] = {
        [FIELD_DAYS] = "Days", [FIELD_HOURS] = "Hours", [FIELD_MINUTES] = "Minutes"};
    classad_set_string(ad, "Type", "RelativeTime");
    bool signed_already = false;
    for (int field = FIELD_DAYS; field < FIELD_SECONDS; field++) {
        classad_set_integer(ad, names[field],
                            signed_already ? imaxabs(fields[field]) : fields[field]);
        signed_already |= fields[field] != 0;
    }
    classad_set_real(ad, "Seconds", fmod(signed_already ? fabs(span_s) : span_s, MINUTE_S));
}

struct classad_value builtin_split_time(const struct call *call)
{
    enum {
        RECORD_COST_BYTES = 2048
    };
    struct classad_value time = as_instant(call, call->args[0]);
    int64_t fields[FIELD_COUNT] = {0};
    if (!split_time(time, fields) || !evaluation_spend(call->evaluation, RECORD_COST_BYTES))
        return call_refuse(call);
    OWNED(classad) *ad = classad_create(call->evaluation->context);
    if (time.type == CLASSAD_ABSTIME)
        describe_instant(ad, time, fields);
    else
        describe_span(ad, time.real, fields);
    struct classad_expr *record = classad_node_record(ad);
    evaluation_keep(call->evaluation, record);
    return evaluation_run(call->evaluation, record, call->scope);
}

/* The reverse of describe_instant(). */
static struct classad_value instant_described(const struct call *call,
                                              const struct classad_scope *record)
{
    static const char *const names[] = {"Year",    "Month",   "Day",   "Hours",
                                        "Minutes", "Seconds", "Offset"};
    int parts[G_N_ELEMENTS(names)];
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const struct classad_expr *expr = classad_get(record->ad, names[i]);
        struct classad_value part =
            expr ? evaluation_run(call->evaluation, expr, record) : classad_integer(0);
        if (part.type != CLASSAD_INTEGER || part.integer <= -DAY_S || part.integer >= DAY_S)
            return CLASSAD_ERROR_VALUE;
        parts[i] = (int)part.integer;
    }
    g_autoptr(GDateTime) date =
        g_date_time_new_utc(parts[0], parts[1], parts[2], parts[3], parts[4], parts[5]);
    if (!date)
        return CLASSAD_ERROR_VALUE;
    return (struct classad_value){.type = CLASSAD_ABSTIME,
                                  .utc_offset_s = parts[6],
                                  .integer = g_date_time_to_unix(date) - parts[6]};
}

/* strftime() would work out %s in the zone of the process. */
static GString *with_unix_time(const char *format, int64_t unix_s)
{
    GString *out = g_string_new(NULL);
    while (*format) {
        size_t length = *format == '%' ? 1 + strspn(format + 1, "_-^#0123456789EO") : 0;
        if (length && format[length] == 's')
            g_string_append_printf(out, "%" PRId64, unix_s);
        else
            g_string_append_len(out, format, (gssize)length + (format[length] != '\0'));
        format += length + (format[length] != '\0');
    }
    return out;
}

static struct classad_value format_instant(const struct call *call, struct classad_value instant,
                                           const char *given_format)
{
    size_t room = FORMAT_MAX_GROWTH * (strlen(given_format) + FORMAT_MAX_GROWTH);
    int64_t fields[FIELD_COUNT] = {0};
    if (instant.type != CLASSAD_ABSTIME || !split_time(instant, fields) ||
        !evaluation_spend(call->evaluation, room))
        return CLASSAD_ERROR_VALUE;
    time_t wall_s = instant.integer + instant.utc_offset_s;
    struct tm parts;
    gmtime_r(&wall_s, &parts);
    parts.tm_gmtoff = instant.utc_offset_s;
    parts.tm_zone = instant.utc_offset_s ? "LOCAL" : "UTC";

    g_autoptr(GString) format = with_unix_time(given_format, instant.integer);
    char *text = evaluation_take(call->evaluation, room);
/* strftime() takes no arguments that a format could misread. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    size_t length = strftime(text, room, format->str, &parts);
#pragma GCC diagnostic pop
    bool overflowed = !length && format->len;
    return overflowed ? CLASSAD_ERROR_VALUE : evaluation_string(call->evaluation, text, length);
}

/* formatTime([when [, format]]) */
struct classad_value builtin_format_time(const struct call *call)
{
    struct classad_value when = call->count ? call->args[0] : builtin_time(call);
    const char *format = call->count > 1 ? call_text_or(call, 1, NULL) : "%c";
    if (!format)
        return CLASSAD_ERROR_VALUE;
    if (when.type == CLASSAD_RECORD)
        when = instant_described(call, when.record);
    return format_instant(call, as_instant(call, when), format);
}

/* days+hh:mm:ss, from the first unit that is not zero. */
struct classad_value builtin_interval(const struct call *call)
{
    struct classad_value span = call_to_integer(call->args[0]);
    if (span.type != CLASSAD_INTEGER)
        return CLASSAD_ERROR_VALUE;
    int64_t fields[FIELD_COUNT] = {0};
    split_span(span.integer, fields);
    int first = FIELD_DAYS;
    while (first < FIELD_SECONDS && !fields[first])
        first++;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%" PRId64, fields[first]);
    for (int field = first + 1; field <= FIELD_SECONDS; field++)
        g_string_append_printf(text, "%c%02jd", field == FIELD_HOURS ? '+' : ':',
                               imaxabs(fields[field]));
    return call_buffer(call, text);
}
