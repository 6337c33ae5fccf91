#include "tools/bundle/clock_time.h"

#include "common/instant.h"

enum {
    MINUTE_S = 60,
    HOUR_S = 60 * MINUTE_S,
    DAY_S = 24 * HOUR_S,
    MOST_DIGITS = 10,
};

/* Each # is a number, which counts in the next of the units. */
static const struct form {
    const char *pattern;
    int64_t units_s[4];
} forms[] = {
    {"#", {1}},
    {"#:#", {MINUTE_S, 1}},
    {"#:#:#", {HOUR_S, MINUTE_S, 1}},
    {"#-#:#:#", {DAY_S, HOUR_S, MINUTE_S, 1}},
    {"#d", {DAY_S}},
    {"#hr", {HOUR_S}},
    {"#min", {MINUTE_S}},
};

/* -1 if the text has another form. */
static int64_t seconds_in(const char *text, const struct form *form)
{
    int64_t seconds = 0;
    const int64_t *unit_s = form->units_s;
    for (const char *wanted = form->pattern; *wanted; wanted++) {
        size_t digits = strspn(text, "0123456789");
        if (*wanted == '#' && digits > 0 && digits <= MOST_DIGITS) {
            seconds += g_ascii_strtoll(text, NULL, 10) * *unit_s++;
            text += digits;
        } else if (*wanted == '#' || *text++ != *wanted) {
            return -1;
        }
    }
    return *text ? -1 : seconds;
}

bool clock_time_parse(const char *text, int64_t *ms, struct error *err)
{
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        int64_t seconds = seconds_in(text, &forms[i]);
        if (seconds >= 0) {
            *ms = seconds * MS_PER_S;
            return true;
        }
    }
    return error_set(err, "\"%.80s\" is not a time such as 90, 15:00, 1-12:00:00, 30min, 2hr or 1d",
                     text);
}
