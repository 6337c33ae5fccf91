#include "tools/simulator/inputs/sieve.h"

#include "common/config/text.h"

struct sieve {
    char **patterns;          /* in lower case */
    struct classad *verdicts; /* for each name met so far, whether it is caught */
};

struct sieve *sieve_create(struct classad_context *context, const char *patterns)
{
    g_autofree char *lower = g_ascii_strdown(patterns, -1);
    struct sieve *sieve = g_new(struct sieve, 1);
    *sieve = (struct sieve){text_split_list(lower), classad_create(context)};
    return sieve;
}

void sieve_destroy(struct sieve *sieve)
{
    if (!sieve)
        return;
    g_strfreev(sieve->patterns);
    classad_release(sieve->verdicts);
    g_free(sieve);
}

bool sieve_catches(const struct sieve *sieve, const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    for (char **pattern = sieve->patterns; *pattern; pattern++)
        if (g_pattern_match_simple(*pattern, lower))
            return true;
    return false;
}

static bool is_caught(struct sieve *sieve, const struct classad_string *name)
{
    const struct classad_expr *verdict = classad_find(sieve->verdicts, name);
    if (verdict)
        return classad_is_true(*classad_expr_literal(verdict));
    bool caught = sieve_catches(sieve, name->text);
    classad_set_boolean(sieve->verdicts, name->text, caught);
    return caught;
}

struct classad *sieve_pass(struct sieve *sieve, const struct classad *ad)
{
    struct classad *passed = classad_flatten(ad);
    for (struct classad_cursor at = {.ad = ad}; classad_next(&at);)
        if (is_caught(sieve, at.attribute.name))
            classad_put(passed, (struct classad_attribute){at.attribute.name, NULL});
    return passed;
}

struct classad *sieve_pass_own(struct sieve *sieve, const struct classad *ad, struct classad *base)
{
    struct classad *passed = classad_create_on(base);
    for (struct classad_cursor at = {.ad = ad, .own = true}; classad_next(&at);)
        if (!is_caught(sieve, at.attribute.name))
            classad_put(passed, at.attribute);
    return passed;
}
