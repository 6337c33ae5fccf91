#include "common/config/functions.h"

#include <inttypes.h>

#include "classad/print.h"
#include "common/config/evaluate.h"
#include "common/config/format.h"
#include "common/config/text.h"

struct call {
    struct expansion *expansion;
    const char *name;
    char **arguments;
    unsigned count;
    GString *out;
};

static bool fail(const struct call *call, const char *cause)
{
    return expansion_fail(call->expansion, "$%s(): %s", call->name, cause);
}

static struct classad_context *context_of(const struct call *call)
{
    return macros_context(call->expansion->macros);
}

static const char *argument_or(const struct call *call, unsigned index, const char *otherwise)
{
    return index < call->count ? call->arguments[index] : otherwise;
}

/* The value of the macro that an argument names; if there is none, `otherwise`. NULL on failure. */
static char *named_or(const struct call *call, unsigned index, const char *otherwise)
{
    const char *argument = call->arguments[index];
    if (strstr(argument, "$(")) {
        fail(call, "an argument is a macro's bare name or a literal, and cannot hold $(...)");
        return NULL;
    }
    const struct macro *macro = macros_find_even_empty(call->expansion->macros, argument);
    if (!macro)
        return g_strdup(otherwise);
    g_autoptr(GString) value = g_string_new(NULL);
    return expand_macro(call->expansion, macro, value) ? text_trimmed(value->str, value->len)
                                                       : NULL;
}

static char *text_argument(const struct call *call, unsigned index)
{
    return named_or(call, index, call->arguments[index]);
}

/* Leaves `*integer` alone if the call has no such argument. */
static bool integer_argument(const struct call *call, unsigned index, int64_t *integer)
{
    if (index >= call->count)
        return true;
    g_autofree char *text = text_argument(call, index);
    struct error fault;
    return text &&
           (evaluate_integer(context_of(call), text, integer, &fault) || fail(call, fault.cause));
}

static bool call_env(const struct call *call)
{
    g_autofree char *name = g_strndup(call->arguments[0], strcspn(call->arguments[0], ":"));
    const char *colon = call->arguments[0] + strlen(name);
    const char *value = g_getenv(name);
    if (!value && *colon)
        return expand_text(call->expansion, colon + 1, call->out);
    g_string_append(call->out, value ? value : "UNDEFINED");
    return true;
}

static bool call_int(const struct call *call)
{
    int64_t integer = 0;
    return integer_argument(call, 0, &integer) &&
           (format_integer(call->out, argument_or(call, 1, "%d"), integer) ||
            fail(call, "the format needs one conversion for an integer, such as %03d"));
}

static bool call_real(const struct call *call)
{
    g_autofree char *text = text_argument(call, 0);
    double real = 0;
    struct error fault;
    return text &&
           (evaluate_real(context_of(call), text, &real, &fault) || fail(call, fault.cause)) &&
           (format_real(call->out, argument_or(call, 1, "%.16G"), real) ||
            fail(call, "the format needs one conversion for a real, such as %.2f"));
}

/* NULL, which evaluates to undefined, if the text is no expression. */
static struct classad_expr *parse_if_possible(const struct call *call, const char *text)
{
    struct error ignored;
    struct classad_expr *expr = evaluate_parse(context_of(call), text, &ignored);
    call->expansion->varies |= expr && classad_expr_dependencies(expr)->traits;
    return expr;
}

static bool call_string(const struct call *call)
{
    g_autofree char *text = text_argument(call, 0);
    if (!text)
        return false;
    OWNED(classad_expr) *expr = parse_if_possible(call, text);
    struct classad_value value = evaluate_alone(expr);
    const char *string = value.type == CLASSAD_STRING ? value.string->text : text;
    return format_string(call->out, argument_or(call, 1, "%s"), string) ||
           fail(call, "the format needs one %s");
}

static bool call_eval(const struct call *call)
{
    g_autofree char *text = text_argument(call, 0);
    if (!text)
        return false;
    OWNED(classad_expr) *expr = parse_if_possible(call, text);
    struct classad_value value = evaluate_alone(expr);
    if (!expr)
        g_string_append(call->out, text);
    else if (value.type == CLASSAD_STRING)
        g_string_append(call->out, value.string->text);
    else
        classad_print_value(call->out, value, CLASSAD_STYLE_NEW);
    return true;
}

/* A negative start counts from the end; a negative length leaves that much off the end. */
static bool call_substr(const struct call *call)
{
    g_autofree char *text = named_or(call, 0, "");
    int64_t start = 0;
    int64_t length = INT64_MAX;
    if (!text || !integer_argument(call, 1, &start) || !integer_argument(call, 2, &length))
        return false;
    int64_t size = (int64_t)strlen(text);
    start = start < 0 ? MAX(size + start, 0) : MIN(start, size);
    length = length < 0 ? MAX(size - start + length, 0) : MIN(length, size - start);
    g_string_append_len(call->out, text + start, length);
    return true;
}

/* The arguments from `first` on, or the items of the one macro that they name. */
static char **choices_from(const struct call *call, unsigned first)
{
    const char *only = call->count == first + 1 ? call->arguments[first] : NULL;
    if (!only || !macros_find(call->expansion->macros, only))
        return g_strdupv(call->arguments + first);
    g_autofree char *list = text_argument(call, first);
    return list ? text_split_arguments(list, UINT_MAX) : NULL;
}

static bool call_choice(const struct call *call)
{
    int64_t index = 0;
    g_auto(GStrv) choices = integer_argument(call, 0, &index) ? choices_from(call, 1) : NULL;
    if (!choices)
        return false;
    if (index < 0 || index >= g_strv_length(choices))
        return expansion_fail(call->expansion, "$CHOICE(): the list has no item %" PRId64, index);
    return expand_text(call->expansion, choices[index], call->out);
}

static uint64_t random_up_to(const struct call *call, uint64_t most)
{
    call->expansion->varies = true;
    uint64_t bits = (uint64_t)g_random_int() << 32 | g_random_int();
    return most == UINT64_MAX ? bits : bits % (most + 1);
}

static bool call_random_choice(const struct call *call)
{
    g_auto(GStrv) choices = choices_from(call, 0);
    return choices &&
           expand_text(call->expansion, choices[random_up_to(call, g_strv_length(choices) - 1)],
                       call->out);
}

static bool call_random_integer(const struct call *call)
{
    int64_t least = 0;
    int64_t most = 0;
    int64_t step = 1;
    if (!integer_argument(call, 0, &least) || !integer_argument(call, 1, &most) ||
        !integer_argument(call, 2, &step))
        return false;
    if (least > most || step < 1)
        return fail(call, "the range is empty");
    uint64_t steps = random_up_to(call, ((uint64_t)most - (uint64_t)least) / (uint64_t)step);
    return format_integer(call->out, "%d", (int64_t)((uint64_t)least + steps * (uint64_t)step));
}

static const char *base_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Where the last of the directories before `base` starts, counting one for each `d`. */
static const char *last_directories(const char *path, const char *base, const char *letters)
{
    for (; *letters; letters++) {
        if (*letters != 'd' || base == path)
            continue;
        const char *slash = memrchr(path, '/', base - path - 1);
        base = slash ? slash + 1 : path;
    }
    return base;
}

/* In /a/b/c.d, p is /a/b/, d is b/, n is c and x is .d; b drops the slash or the dot. */
static void append_path_parts(GString *out, const char *path, const char *letters)
{
    if (!strpbrk(letters, "pdnx"))
        letters = "pnx";
    const char *base = base_of(path);
    const char *dot = *base ? strrchr(base + 1, '.') : NULL;
    const char *extension = dot ? dot : base + strlen(base);
    const char *start = strchr(letters, 'p') ? path : last_directories(path, base, letters);
    bool bare = strchr(letters, 'b');
    bool drops_slash = bare && start < base && !strpbrk(letters, "nx");
    g_string_append_len(out, start, base - start - drops_slash);
    if (strchr(letters, 'n'))
        g_string_append_len(out, base, extension - base);
    if (strchr(letters, 'x'))
        g_string_append(out, extension + (dot && bare && !strchr(letters, 'n')));
}

static bool append_path(const struct call *call, const char *letters)
{
    g_autofree char *text = text_argument(call, 0);
    if (!text)
        return false;
    size_t length = strlen(text);
    bool quoted = length >= 2 && strchr("\"'", text[0]) && text[length - 1] == text[0];
    g_autofree char *path = quoted ? g_strndup(text + 1, length - 2) : g_strdup(text);
    g_autofree char *full = strchr(letters, 'f') ? g_canonicalize_filename(path, NULL) : NULL;

    const char *quote = !strchr(letters, 'q') ? "" : strchr(letters, 'a') ? "'" : "\"";
    g_string_append(call->out, quote);
    size_t start = call->out->len;
    append_path_parts(call->out, full ? full : path, letters);
    if (strpbrk(letters, "uw"))
        g_strdelimit(call->out->str + start, "/\\", strchr(letters, 'w') ? '\\' : '/');
    g_string_append(call->out, quote);
    return true;
}

static bool call_filename(const struct call *call)
{
    return append_path(call, call->name + 1);
}

static bool call_dirname(const struct call *call)
{
    return append_path(call, "p");
}

static bool call_basename(const struct call *call)
{
    size_t start = call->out->len;
    const char *suffix = argument_or(call, 1, "");
    if (!append_path(call, "nx"))
        return false;
    if (g_str_has_suffix(call->out->str + start, suffix))
        g_string_truncate(call->out, call->out->len - strlen(suffix));
    return true;
}

/* The last of the `most` arguments takes the rest of the text, commas and all. */
static const struct function {
    const char *name;
    unsigned least, most;
    bool (*run)(const struct call *call);
} functions[] = {
    {"BASENAME", 1, 2, call_basename},
    {"CHOICE", 2, UINT_MAX, call_choice},
    {"DIRNAME", 1, 1, call_dirname},
    {"ENV", 1, 1, call_env},
    {"EVAL", 1, 1, call_eval},
    {"F", 1, 1, call_filename},
    {"INT", 1, 2, call_int},
    {"RANDOM_CHOICE", 1, UINT_MAX, call_random_choice},
    {"RANDOM_INTEGER", 2, 3, call_random_integer},
    {"REAL", 1, 2, call_real},
    {"STRING", 1, 2, call_string},
    {"SUBSTR", 2, 3, call_substr},
};

static const struct function *function_named(const char *name)
{
    if (name[0] == 'F' && !name[1 + strspn(name + 1, "abdfnpquwx")])
        name = "F";
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        if (g_str_equal(functions[i].name, name))
            return &functions[i];
    return NULL;
}

bool macro_function_exists(const char *name)
{
    return function_named(name);
}

bool macro_function_call(struct expansion *expansion, const char *name, const char *arguments,
                         GString *out)
{
    const struct function *function = function_named(name);
    g_auto(GStrv) split = text_split_arguments(arguments, function->most);
    struct call call = {expansion, name, split, g_strv_length(split), out};
    if (call.count < function->least || !*split[0])
        return fail(&call, "an argument is missing");
    return function->run(&call);
}
