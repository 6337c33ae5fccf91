#include "tests/unit/table/invent.h"

/* Those that end in s usually hold strings. */
static const char *const names[] = {"A", "Bs", "C", "Ds", "E", "F", "Gs", "H", "Ks", "J"};

#define PICK(inventor, choices)                                                                    \
    (choices)[g_rand_int_range((inventor)->random, 0, G_N_ELEMENTS(choices))]

static bool chance(struct inventor *inventor, double probability)
{
    return g_rand_double(inventor->random) < probability;
}

const char *invent_name(struct inventor *inventor)
{
    static const char *const words[] = {"CurrentTime", "TARGET", "MY", "parent", "Nowhere"};
    return chance(inventor, 0.02) ? PICK(inventor, words) : PICK(inventor, names);
}

static void write_plain(struct inventor *inventor, GString *out, bool string)
{
    int number = g_rand_int_range(inventor->random, 0, inventor->variety);
    if (string)
        g_string_append_printf(out, "\"%c%d\"", chance(inventor, 0.8) ? 'n' : 'N', number);
    else
        g_string_append_printf(out, "%d", number);
}

static void write_oddity(struct inventor *inventor, GString *out)
{
    static const char *const oddities[] = {
        "undefined", "error", "true",  "false",   "0.0",   "-0.0",        "2.5",
        "-1",        "\"\"",  "1e999", "(0/0.0)", "{1,2}", "[A = 1 + C]", "9223372036854775807",
    };
    g_string_append(out, PICK(inventor, oddities));
}

static void write_reference(struct inventor *inventor, GString *out)
{
    static const char *const scopes[] = {"", "", "", "MY.", "TARGET.", "TARGET.", "other."};
    g_string_append(out, PICK(inventor, scopes));
    g_string_append(out, invent_name(inventor));
}

/* In a pattern, @ is an expression, $ a reference, ~ a string and # a number. */
static const char *const common_patterns[] = {
    "(@ && @)", "(@ || @)",    "(@ + @)",   "(@ * @)",   "(@ >= @)",
    "($ == ~)", "(~ != $)",    "($ =?= ~)", "($ =!= ~)", "($ <= #)",
    "(# > $)",  "(@ ? @ : @)", "(!@)",      "(@ ?: @)",  "(- @)",
};
static const char *const rare_patterns[] = {
    "($ == #)",
    "(# =!= $)",
    "(@ - @)",
    "(@ / @)",
    "(@ % @)",
    "(@ < @)",
    "(@ == @)",
    "(@ =?= @)",
    "(@ & @)",
    "(@ >> @)",
    "(@ ? : @)",
    "ifThenElse(@, @, @)",
    "isUndefined(@)",
    "isError(@)",
    "strcat(@, @)",
    "toUpper($)",
    "size(@)",
    "member(@, {@, ~, #})",
    "max({@, @})",
    "quantize(@, {#})",
    "regexp(\"1$\", $)",
    "stringListMember($, \"n1,n2\")",
    "{@, @}[@]",
    "[A = @; v = A].v",
    "($).A",
    "(.A)",
    "TARGET[\"A\"]",
    "eval(\"C + H\")",
    "unparse(A)",
    "(time() % 7)",
    "countMatches(A > #, {[A = @], [B = 1]})",
    "noSuchFunction(@)",
};

static void write_expr(struct inventor *inventor, GString *out, int depth)
{
    if (depth == 0 || chance(inventor, 0.1)) {
        if (chance(inventor, 0.6))
            write_reference(inventor, out);
        else if (chance(inventor, 0.8))
            write_plain(inventor, out, chance(inventor, 0.15));
        else
            write_oddity(inventor, out);
        return;
    }
    const char *pattern =
        chance(inventor, 0.8) ? PICK(inventor, common_patterns) : PICK(inventor, rare_patterns);
    for (bool quoted = false; *pattern; pattern++) {
        quoted ^= *pattern == '"';
        if (*pattern == '@')
            write_expr(inventor, out, depth - 1);
        else if (*pattern == '$' && !quoted)
            write_reference(inventor, out);
        else if (*pattern == '~' || *pattern == '#')
            write_plain(inventor, out, *pattern == '~');
        else
            g_string_append_c(out, *pattern);
    }
}

struct classad_expr *invent_expr(struct inventor *inventor, int depth)
{
    g_autoptr(GString) text = g_string_new(NULL);
    write_expr(inventor, text, depth);
    return classad_parse_builtin(inventor->context, text->str);
}

static void write_rank(struct inventor *inventor, GString *out, int depth)
{
    static const char *const namings[] = {"Bs == ~", "TARGET.Ds =?= ~", "~ == Ds", "Bs != ~"};
    static const char *const joints[] = {"@ + @",  "@ + @",     "@ + # * @", "@ || @", "@ * 0.5",
                                         "@ && @", "@ ? @ : 1", "@ ?: @",    "@ * @",  "@ - @"};
    if (chance(inventor, 0.03)) {
        write_expr(inventor, out, 1);
        return;
    }
    g_string_append_c(out, '(');
    for (const char *next = depth ? PICK(inventor, joints) : PICK(inventor, namings); *next;
         next++) {
        if (*next == '@')
            write_rank(inventor, out, g_rand_int_range(inventor->random, 0, depth));
        else if (*next == '~' || *next == '#')
            write_plain(inventor, out, *next == '~');
        else
            g_string_append_c(out, *next);
    }
    g_string_append_c(out, ')');
}

struct classad_expr *invent_rank(struct inventor *inventor)
{
    g_autoptr(GString) text = g_string_new(NULL);
    write_rank(inventor, text, 3);
    return classad_parse_builtin(inventor->context, text->str);
}

struct classad_expr *invent_attribute(struct inventor *inventor, const char *name)
{
    if (chance(inventor, inventor->gaps))
        return NULL;
    if (chance(inventor, inventor->wildness))
        return invent_expr(inventor, 2);
    g_autoptr(GString) text = g_string_new(NULL);
    if (chance(inventor, inventor->gaps))
        write_oddity(inventor, text);
    else
        write_plain(inventor, text, g_str_has_suffix(name, "s"));
    return classad_parse_builtin(inventor->context, text->str);
}

struct classad *invent_ad(struct inventor *inventor, bool machine)
{
    struct classad *ad = classad_create(inventor->context);
    for (size_t i = machine ? 0 : 5; i < (machine ? 7 : G_N_ELEMENTS(names)); i++) {
        OWNED(classad_expr) *expr = invent_attribute(inventor, names[i]);
        classad_set(ad, names[i], expr);
    }
    return ad;
}
