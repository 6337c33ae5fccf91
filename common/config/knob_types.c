/* knob_types.c: the types of knob that any section may use. */
#include <math.h>

#include "common/config/evaluate.h"
#include "common/config/knobs.h"
#include "common/config/text.h"
#include "common/instant.h"

enum {
    DEFAULT_LOG_BYTES = 10 << 20
};

static void clear_text(void *field)
{
    g_clear_pointer((char **)field, g_free);
}

static bool parse_text(const struct knob_value *value, void *field, UNUSED struct error *err)
{
    *(char **)field = g_strdup(value->text);
    return true;
}

const struct knob_type knob_text = {"text", parse_text, .clear = clear_text};
const struct knob_type knob_list = {"list", parse_text, .clear = clear_text};

struct named_text named_text_of(const struct knob_value *value)
{
    return (struct named_text){g_strdup(value->name), g_strdup(value->member),
                               g_strdup(value->text), value->origin};
}

void named_text_clear(void *field)
{
    struct named_text *named = field;
    g_free(named->knob);
    g_free(named->name);
    g_free(named->text);
    *named = (struct named_text){0};
}

bool named_text_parse(const struct knob_value *value, void *field, UNUSED struct error *err)
{
    named_text_clear(field);
    *(struct named_text *)field = named_text_of(value);
    return true;
}

const struct knob_type knob_placed_text = {"text", named_text_parse, .clear = named_text_clear};
const struct knob_type knob_placed_list = {"list", named_text_parse, .clear = named_text_clear};

/* Absolute, so that it still holds in a job's directory. */
static bool parse_path(const struct knob_value *value, void *field, UNUSED struct error *err)
{
    bool absolute = g_path_is_absolute(value->text);
    *(char **)field = absolute ? g_strdup(value->text) : g_canonicalize_filename(value->text, NULL);
    return true;
}

const struct knob_type knob_path = {"path", parse_path, .clear = clear_text};

static bool parse_boolean(const struct knob_value *value, void *field, struct error *err)
{
    return evaluate_boolean(value->reader->context, value->text, field, err);
}

const struct knob_type knob_boolean = {.name = "boolean", .parse = parse_boolean};

static bool check_range(const struct knob *knob, double number, struct error *err)
{
    if (number < knob->least)
        return error_set(err, "%.15g is less than %.15g", number, knob->least);
    if (knob->most != 0 && number > knob->most)
        return error_set(err, "%.15g is more than %.16g", number, knob->most);
    return true;
}

static bool parse_integer(const struct knob_value *value, void *field, struct error *err)
{
    int64_t *integer = field;
    return evaluate_integer(value->reader->context, value->text, integer, err) &&
           check_range(value->knob, (double)*integer, err);
}

const struct knob_type knob_integer = {.name = "integer", .parse = parse_integer};

static bool parse_real(const struct knob_value *value, void *field, struct error *err)
{
    double *real = field;
    return evaluate_real(value->reader->context, value->text, real, err) &&
           check_range(value->knob, *real, err);
}

const struct knob_type knob_real = {.name = "number", .parse = parse_real};

/* Anything longer, such as the 1e100 that stands for never, could overflow when added to a time. */
static bool parse_seconds(const struct knob_value *value, void *field, struct error *err)
{
    const double longest_s = 1e12;
    double seconds = 0;
    if (!parse_real(value, &seconds, err))
        return false;
    *(int64_t *)field = llround(MIN(seconds, longest_s) * MS_PER_S);
    return true;
}

const struct knob_type knob_seconds = {.name = "seconds", .parse = parse_seconds};

static bool parse_choice(const struct knob_value *value, void *field, struct error *err)
{
    const char *const *choices = value->knob->choices;
    for (int i = 0; choices[i]; i++) {
        if (text_same(value->text, choices[i])) {
            *(int *)field = i;
            return true;
        }
    }
    g_autofree char *all = g_strjoinv(", ", (char **)choices);
    return error_set(err, "\"%.80s\" is not one of %s", value->text, all);
}

const struct knob_type knob_choice = {.name = "word", .parse = parse_choice};

static void clear_expression(void *field)
{
    g_clear_pointer((struct classad_expr **)field, classad_expr_release);
}

static bool parse_expression(const struct knob_value *value, void *field, struct error *err)
{
    struct classad_expr **expr = field;
    *expr = evaluate_parse(value->reader->context, value->text, err);
    return *expr;
}

const struct knob_type knob_expression = {"expression", parse_expression,
                                          .clear = clear_expression};

static bool parse_log_size(const struct knob_value *value, void *field, struct error *err)
{
    if (text_size(value->text, 1, field))
        return true;
    if (!g_regex_match_simple("^[0-9]+ *(s|min|h|d|w)[a-z]*$", value->text,
                              G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return parse_integer(value, field, err);
    *(int64_t *)field = DEFAULT_LOG_BYTES;
    return true;
}

const struct knob_type knob_log_size = {.name = "size", .parse = parse_log_size};

static bool parse_debug_flags(const struct knob_value *value, void *field, UNUSED struct error *err)
{
    enum log_level *level = field;
    *level = MAX(*level, LOG_LEVEL_INFO);
    g_auto(GStrv) flags = text_split(value->text, ",|" BLANKS);
    for (char **flag = flags; *flag; flag++) {
        bool off = **flag == '-' || g_str_has_suffix(*flag, ":0");
        const char *name = *flag + (**flag == '-');
        if (text_after_word(name, "D_FULLDEBUG") || text_after_word(name, "D_ALL") ||
            text_same(name, "D_ALWAYS:2"))
            *level = off ? LOG_LEVEL_INFO : LOG_LEVEL_DEBUG;
    }
    return true;
}

const struct knob_type knob_debug_flags = {.name = "flags", .parse = parse_debug_flags};
