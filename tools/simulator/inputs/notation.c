#include "tools/simulator/inputs/notation.h"

#include <inttypes.h>
#include <math.h>

/* Adds the leading part, such as the "1d" of "1d12h". Returns the rest, or NULL. */
static const char *add_part(const char *text, bool alone, double *seconds)
{
    static const char units[] = "smhd";
    static const double unit_s[] = {1, 60, 60 * 60, 24 * 60 * 60};
    g_autofree char *digits = g_strndup(text, strspn(text, G_CSET_DIGITS "."));
    char *unread = NULL;
    double amount = g_ascii_strtod(digits, &unread);
    const char *rest = text + strlen(digits);
    const char *unit = *rest ? strchr(units, g_ascii_tolower(*rest)) : alone ? units : NULL;
    if (!*digits || *unread || !unit)
        return NULL;
    *seconds += amount * unit_s[unit - units];
    return rest + (*rest != '\0');
}

bool notation_seconds(const char *text, int64_t *seconds, struct error *err)
{
    double sum = 0;
    const char *rest = add_part(text, true, &sum);
    while (rest && *rest)
        rest = add_part(rest, false, &sum);
    if (!rest)
        return error_set(err, "\"%.80s\" is not a time such as 300, 20m, 1.5h or 2d", text);
    if (sum > NOTATION_LONGEST_S)
        return error_set(err, "\"%.80s\" is longer than ten years", text);
    *seconds = llround(sum);
    return true;
}

bool notation_integer(const char *text, int64_t least, int64_t most, int64_t *number,
                      struct error *err)
{
    return g_ascii_string_to_signed(text, 10, least, most, number, NULL) ||
           error_set(err, "\"%.80s\" is not a whole number from %" PRId64 " to %" PRId64, text,
                     least, most);
}

bool notation_real(const char *text, double least, double most, double *number, struct error *err)
{
    char *unread = NULL;
    *number = g_ascii_strtod(text, &unread);
    return (unread > text && !*unread && *number >= least && *number <= most) ||
           error_set(err, "\"%.80s\" is not a number from %.9g to %.9g", text, least, most);
}

size_t notation_expression_length(const char *text, const char *stops)
{
    int depth = 0;
    bool quoted = false;
    const char *at = text;
    for (; *at && (quoted || depth > 0 || !strchr(stops, *at)); at++) {
        if (quoted && at[0] == '\\' && at[1] == '"')
            at++;
        else if (*at == '"')
            quoted = !quoted;
        else if (!quoted)
            depth += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
    }
    return (size_t)(at - text);
}

struct classad_expr *notation_expression(struct classad_context *context, const char *text,
                                         struct error *err)
{
    struct classad_error fault;
    struct classad_expr *expr =
        classad_parse(context, text, strlen(text), CLASSAD_SYNTAX_LONG, &fault);
    if (!expr)
        error_set(err, "cannot read `%.200s`: %s", text, fault.cause);
    return expr;
}

bool notation_check_line(const char *line, struct error *err)
{
    if (!g_utf8_validate(line, -1, NULL))
        return error_set(err, "this line is not UTF-8 text");
    for (const char *at = line; *at; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        if (letter != ' ' && letter != '\t' &&
            (!g_unichar_isprint(letter) || g_unichar_isspace(letter)))
            return error_set(err, "this line holds the invisible character U+%04X", letter);
    }
    return true;
}

bool notation_place(struct error *err, struct origin at)
{
    g_autofree char *cause = g_strdup(err->cause);
    return error_at(err, at, "%s", cause);
}
