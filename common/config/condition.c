#include "common/config/condition.h"

#include <stdlib.h>

#include "common/config/expand.h"
#include "common/config/templates.h"
#include "common/config/text.h"

/* Each test_ function returns whether it understood the text. */
static bool test_literal(const char *text, bool *holds)
{
    if (text_boolean(text, holds))
        return true;
    char *end = NULL;
    *holds = g_ascii_strtod(text, &end) != 0;
    return !*end;
}

static bool test_defined(struct macros *macros, const char *text, bool *holds)
{
    const char *template = text_after_word(text, "use");
    if (template && *template)
        *holds = template_exists(template);
    else if (test_literal(text, holds))
        *holds = *text;
    else
        *holds = macros_find(macros, text);
    return template || !strpbrk(text, BLANKS);
}

/* Compares only as many parts as `wanted` has, so that 25.7.2 == 25.7. */
static bool compare_version(const char *wanted, int *order)
{
    const char *claimed = CLAIMED_CONDOR_VERSION;
    for (*order = 0; *claimed && g_ascii_isdigit(*wanted);) {
        char *claimed_end = NULL;
        char *wanted_end = NULL;
        long ours = strtol(claimed, &claimed_end, 10);
        long theirs = strtol(wanted, &wanted_end, 10);
        if (*order == 0)
            *order = (ours > theirs) - (ours < theirs);
        if (*wanted_end != '.')
            return !*wanted_end;
        claimed = claimed_end + (*claimed_end == '.');
        wanted = wanted_end + 1;
    }
    return false;
}

static bool test_version(const char *text, bool *holds)
{
    static const struct {
        const char *sign;
        bool when[3]; /* ours is older, the same, newer */
    } comparisons[] = {
        {"<=", {true, true, false}}, {">=", {false, true, true}}, {"==", {false, true, false}},
        {"!=", {true, false, true}}, {"<", {true, false, false}}, {">", {false, false, true}},
        {"=", {false, true, false}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(comparisons); i++) {
        const char *wanted = text_after(text, comparisons[i].sign);
        int order = 0;
        if (wanted && compare_version(text_skip_blanks(wanted), &order)) {
            *holds = comparisons[i].when[order + 1];
            return true;
        }
    }
    return false;
}

static bool test(struct macros *macros, const char *text, bool *holds)
{
    const char *name = text_after_word(text, "defined");
    if (name)
        return test_defined(macros, name, holds);
    const char *comparison = text_after_word(text, "version");
    return comparison ? test_version(comparison, holds) : test_literal(text, holds);
}

bool condition_holds(struct macros *macros, const char *condition, struct origin origin,
                     bool *holds, struct error *err)
{
    g_autofree char *text = expand(macros, condition, origin, err);
    if (!text)
        return false;
    bool negated = *text == '!';
    if (!*condition || !test(macros, text_skip_blanks(text + negated), holds))
        return error_at(err, origin,
                        "\"%.200s\" is not a condition: use `defined NAME`, `version >= 8.6`, a "
                        "boolean, a number, or $INT(NAME) for an expression",
                        text);
    *holds ^= negated;
    return true;
}
