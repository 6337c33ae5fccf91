#include "common/config/expand.h"

#include "common/config/functions.h"
#include "common/config/text.h"

/* Work is counted in bytes read. A piece of text costs more than its length, or a tree of
 * millions of empty macros would be free. */
enum {
    MAX_WORK_BYTES = 16 * MACRO_MAX_BYTES,
    WORK_BYTES_PER_TEXT = 128,
};

/* The chain of macros being expanded, innermost first. */
struct expansion_step {
    const struct macro *macro;
    const struct expansion_step *outer;
};

bool expansion_fail(struct expansion *expansion, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *cause = g_strdup_vprintf(format, args);
    va_end(args);
    if (!expansion->step)
        return error_at(expansion->err, expansion->origin, "%s", cause);
    return error_at(expansion->err, expansion->origin, "%s: %s", expansion->step->macro->name,
                    cause);
}

static bool spend(struct expansion *expansion, size_t bytes)
{
    expansion->work_bytes += bytes;
    return expansion->work_bytes <= MAX_WORK_BYTES ||
           expansion_fail(expansion, "there are too many macros to expand");
}

static bool fail_in_cycle(struct expansion *expansion, const struct macro *macro)
{
    g_autoptr(GString) chain = g_string_new(macro->name);
    for (const struct expansion_step *step = expansion->step;; step = step->outer) {
        g_string_prepend(g_string_prepend(chain, " -> "), step->macro->name);
        if (step->macro == macro)
            return expansion_fail(expansion, "macros form a cycle: %s", chain->str);
    }
}

bool expand_macro(struct expansion *expansion, const struct macro *macro, GString *out)
{
    for (const struct expansion_step *step = expansion->step; step; step = step->outer)
        if (step->macro == macro)
            return fail_in_cycle(expansion, macro);

    struct expansion_step step = {macro, expansion->step};
    struct origin outer_origin = expansion->origin;
    expansion->step = &step;
    expansion->varies |= macro->varies;
    if (macro->origin.file)
        expansion->origin = macro->origin;
    bool expanded = expand_text(expansion, macro->text->str, out);
    expansion->step = step.outer;
    expansion->origin = outer_origin;
    return expanded;
}

/* Ends the name in `body` at its colon, and returns the default after that, or NULL. */
static const char *cut_default(char *body)
{
    int depth = 0;
    for (char *at = body; *at; at++) {
        depth += (*at == '(') - (*at == ')');
        if (*at == ':' && depth == 0) {
            *at = '\0';
            return at + 1;
        }
    }
    return NULL;
}

/* `body` is what stands between "$(" and ")". If it names nothing, as in a shell's $(ls -l), the
 * text stays. */
static bool expand_reference(struct expansion *expansion, char *body, GString *out)
{
    const char *otherwise = cut_default(body);
    size_t start = out->len;
    if (!expand_text(expansion, body, out))
        return false;

    const char *name = out->str + start;
    if (name[text_name_length(name)]) {
        g_string_insert(out, (gssize)start, "$(");
        g_string_append(out, otherwise ? ":" : "");
        bool expanded = !otherwise || expand_text(expansion, otherwise, out);
        g_string_append_c(out, ')');
        return expanded;
    }
    bool is_dollar = text_same(name, "DOLLAR");
    const struct macro *macro = macros_find_even_empty(expansion->macros, name);
    g_string_truncate(out, start);
    if (is_dollar) {
        g_string_append_c(out, '$');
        return true;
    }
    if (macro && (macro->text->len || !otherwise))
        return expand_macro(expansion, macro, out);
    expansion->varies |= macro && macro->varies;
    return !otherwise || expand_text(expansion, otherwise, out);
}

/* Expands what begins with the `$` at `*text`, and moves past it. */
static bool expand_dollar(struct expansion *expansion, const char **text, GString *out)
{
    const char *word = *text + 1;
    const char *open = word + text_name_length(word);
    g_autofree char *name = open > word ? g_strndup(word, open - word) : NULL;
    bool is_call = *open == '(' && (!name || macro_function_exists(name));
    const char *close = is_call ? text_closing(open) : NULL;
    if (is_call && !spend(expansion, close ? (size_t)(close - open) : strlen(open)))
        return false;
    if (!close) {
        /* $$(X) is for the startd. */
        const char *end = *word == '$' ? word + 1 : word;
        g_string_append_len(out, *text, end - *text);
        *text = end;
        return true;
    }
    *text = close + 1;
    g_autofree char *body = g_strndup(open + 1, close - open - 1);
    return name ? macro_function_call(expansion, name, body, out)
                : expand_reference(expansion, body, out);
}

bool expand_text(struct expansion *expansion, const char *text, GString *out)
{
    if (expansion->depth == EXPAND_MAX_DEPTH)
        return expansion_fail(expansion, "macros are nested more than %d deep", EXPAND_MAX_DEPTH);
    expansion->depth++;
    bool ok = spend(expansion, strlen(text) + WORK_BYTES_PER_TEXT);
    while (ok && *text) {
        const char *dollar = strchrnul(text, '$');
        g_string_append_len(out, text, dollar - text);
        text = dollar;
        ok = !*text || expand_dollar(expansion, &text, out);
        if (ok && out->len > MACRO_MAX_BYTES)
            ok = expansion_fail(expansion, "the expansion is longer than %d MiB",
                                MACRO_MAX_BYTES >> 20);
    }
    expansion->depth--;
    return ok;
}

char *expand(struct macros *macros, const char *text, struct origin origin, struct error *err)
{
    struct expansion expansion = {.macros = macros, .origin = origin, .err = err};
    g_autoptr(GString) out = g_string_new(NULL);
    return expand_text(&expansion, text, out) ? text_trimmed(out->str, out->len) : NULL;
}
