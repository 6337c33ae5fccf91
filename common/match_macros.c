#include "common/match_macros.h"

#include "classad/print.h"

#define OPENING "$$("

static bool append_value(GString *out, struct classad_value value, struct error *err)
{
    if (value.type == CLASSAD_UNDEFINED)
        return error_set(err, "it is undefined on this machine");
    if (value.type == CLASSAD_ERROR)
        return error_set(err, "it evaluates to an error");
    if (value.type == CLASSAD_STRING)
        g_string_append(out, value.string->text);
    else
        classad_print_value(out, value, CLASSAD_STYLE_LONG);
    return true;
}

static bool append_attribute(GString *out, char *body, struct classad_env env, struct error *err)
{
    const char *name = strsep(&body, ":");
    const char *fallback = g_ascii_strcasecmp(name, "DOLLARDOLLAR") == 0 ? "$$" : body;
    struct classad_env of_slot = {.my = env.target, .target = env.my, .now_s = env.now_s};
    struct classad_value value = classad_eval_attribute(name, of_slot);
    if (value.type != CLASSAD_UNDEFINED || !fallback)
        return append_value(out, value, err);
    g_string_append(out, fallback);
    return true;
}

static bool append_expression(GString *out, const char *body, struct classad_env env,
                              struct error *err)
{
    struct classad_error fault;
    OWNED(classad_expr) *expr = classad_parse(classad_context_of(env.my), body + 1,
                                              strlen(body) - 2, CLASSAD_SYNTAX_LONG, &fault);
    if (!expr)
        return error_set(err, "%s", fault.cause);
    return append_value(out, classad_eval(expr, env), err);
}

/* The parenthesis that closes the macro whose body begins at `body`, or NULL. */
static const char *find_closing(const char *body)
{
    if (*body != '[')
        return strchr(body, ')');
    int depth = 0;
    bool quoted = false;
    for (const char *at = body; *at; at++) {
        if (quoted && at[0] == '\\' && at[1] == '"')
            at++;
        else if (*at == '"')
            quoted = !quoted;
        else if (!quoted && *at == '[')
            depth++;
        else if (!quoted && *at == ']' && --depth == 0)
            return at[1] == ')' ? at + 1 : NULL;
    }
    return NULL;
}

static bool check_path_part(const char *value, struct error *err)
{
    return (*value && *value != '.' && !strpbrk(value, "/\\,;= \t\n\r\f\v")) ||
           error_set(err, "\"%.200s\" cannot be part of the name of a file to transfer", value);
}

/* Moves `*text` past the macro with which it begins. */
static bool append_macro(GString *out, const char **text, struct classad_env env, bool in_paths,
                         size_t *budget_bytes, struct error *err)
{
    const char *start = *text + strlen(OPENING);
    const char *closing = find_closing(start);
    if (!closing)
        return error_set(err, "it is not closed");
    g_autofree char *body = g_strndup(start, closing - start);
    size_t before = out->len;
    if (!(*body == '[' ? append_expression(out, body, env, err)
                       : append_attribute(out, body, env, err)))
        return false;
    if (in_paths && !check_path_part(out->str + before, err))
        return false;
    if (out->len - before > *budget_bytes)
        return error_set(err, "the job's macros come to more than a process can be given");
    *budget_bytes -= out->len - before;
    *text = closing + 1;
    return true;
}

static char *expand(const char *text, struct classad_env env, bool in_paths, size_t *budget_bytes,
                    struct error *err)
{
    g_autoptr(GString) out = g_string_new(NULL);
    for (const char *macro; (macro = strstr(text, OPENING));) {
        g_string_append_len(out, text, macro - text);
        text = macro;
        if (!append_macro(out, &text, env, in_paths, budget_bytes, err)) {
            const char *closing = find_closing(macro + strlen(OPENING));
            int length = closing ? (int)(closing + 1 - macro) : INT_MAX;
            error_wrap(err, NOWHERE, "cannot fill in %.*s", MIN(length, 200), macro);
            return NULL;
        }
    }
    g_string_append(out, text);
    return g_string_free(g_steal_pointer(&out), false);
}

char *match_macros_expand(const char *text, struct classad_env env, size_t *budget_bytes,
                          struct error *err)
{
    return expand(text, env, false, budget_bytes, err);
}

char *match_macros_expand_in_paths(const char *text, struct classad_env env, size_t *budget_bytes,
                                   struct error *err)
{
    return expand(text, env, true, budget_bytes, err);
}
