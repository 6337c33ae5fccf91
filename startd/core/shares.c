#include "startd/core/shares.h"

#include <math.h>

#define BLANKS " \t\r\n"

/* Each may be cut short, down to its first letter. */
static const struct {
    const char *word;
    int kind;
} spellings[] = {
    {"cpus", RESOURCE_CPUS},       {"cores", RESOURCE_CPUS}, {"memory", RESOURCE_MEMORY},
    {"ram", RESOURCE_MEMORY},      {"disk", RESOURCE_DISK},  {"swap", STOCK_SWAP},
    {"virtualmemory", STOCK_SWAP},
};

struct share {
    enum {
        SHARE_UNSAID,
        SHARE_AUTOMATIC,
        SHARE_FRACTION,
        SHARE_AMOUNT,
        SHARE_BYTES,
    } form;
    double number;
};

static int find_kind(const char *name, const struct stock *stock)
{
    int kind = resource_kinds_find(stock->kinds, name);
    if (kind >= 0 && (stock->has[kind] || kind == RESOURCE_GPUS))
        return kind;
    for (size_t i = 0; *name && i < G_N_ELEMENTS(spellings); i++)
        if (g_ascii_strncasecmp(name, spellings[i].word, strlen(name)) == 0)
            return spellings[i].kind;
    return -1;
}

/* Reads digits with an optional point and moves `*text` past them. NAN if there are none. */
static double read_number(const char **text)
{
    g_autofree char *digits = g_strndup(*text, strspn(*text, G_CSET_DIGITS "."));
    char *end = NULL;
    double number = g_ascii_strtod(digits, &end);
    *text += end - digits;
    return end == digits ? NAN : number;
}

/* The bytes in "M" or "gb"; NAN for anything else. */
static double unit_bytes(const char *unit)
{
    static const char prefixes[] = "KMGT";
    const char *prefix = strchr(prefixes, g_ascii_toupper(*unit));
    if (!prefix || (unit[1] && g_ascii_strcasecmp(unit + 1, "B") != 0))
        return NAN;
    return pow(1024, (double)(prefix - prefixes + 1));
}

/* Its number is NAN if the text is no share. */
static struct share read_share(const char *text)
{
    if (g_ascii_strcasecmp(text, "auto") == 0 || g_ascii_strcasecmp(text, "automatic") == 0)
        return (struct share){.form = SHARE_AUTOMATIC};
    double number = read_number(&text);
    if (!*text)
        return (struct share){SHARE_AMOUNT, number == floor(number) ? number : NAN};
    if (strcmp(text, "%") == 0)
        return (struct share){SHARE_FRACTION, number / 100};
    if (*text != '/')
        return (struct share){SHARE_BYTES, number * unit_bytes(text)};
    text++;
    double denominator = read_number(&text);
    return (struct share){SHARE_FRACTION, *text || denominator == 0 ? NAN : number / denominator};
}

/* 0 for a kind that is not measured in bytes. */
static double bytes_per_unit(int kind)
{
    if (kind == RESOURCE_MEMORY)
        return 1 << 20;
    return kind == RESOURCE_DISK || kind == STOCK_SWAP ? 1 << 10 : 0;
}

static int64_t amount_of(struct share share, int kind, const struct stock *stock)
{
    double amount = share.number;
    if (share.form == SHARE_UNSAID || share.form == SHARE_AUTOMATIC)
        return SHARE_AUTO;
    if (share.form == SHARE_BYTES)
        amount = ceil(share.number / bytes_per_unit(kind));
    if (share.form == SHARE_FRACTION) {
        /* 29% of 100 is 29, though the product of the doubles is a hair less. */
        amount = floor(share.number * (double)stock->total[kind] * (1 + 4 * DBL_EPSILON));
        if (kind == RESOURCE_CPUS && share.number > 0)
            amount = MAX(amount, 1);
    }
    return (int64_t)MIN(amount, (double)RESOURCE_AMOUNT_LIMIT + 1);
}

/* What the text has said so far. */
struct statement {
    struct share of_kind[STOCK_KIND_LIMIT];
    struct share of_others;
};

static bool state_default(struct statement *statement, struct share share, struct error *err)
{
    if (share.form != SHARE_FRACTION && share.form != SHARE_AUTOMATIC)
        return error_set(err, "say what this is an amount of, as in cpus=2");
    if (statement->of_others.form != SHARE_UNSAID)
        return error_set(err, "there is already a share for all other resources");
    statement->of_others = share;
    return true;
}

static bool state_item(struct statement *statement, const char *item, const struct stock *stock,
                       struct error *err)
{
    const char *equals = strchr(item, '=');
    struct share share = read_share(equals ? equals + 1 : item);
    if (isnan(share.number))
        return error_set(err, "a share is a whole number, a size, 25%%, 1/4 or auto");
    if (!equals)
        return state_default(statement, share, err);

    g_autofree char *name = g_strndup(item, equals - item);
    int kind = find_kind(name, stock);
    if (kind < 0)
        return error_set(err, "no MACHINE_RESOURCE_%.80s defines this resource", name);
    if (share.form == SHARE_BYTES && bytes_per_unit(kind) == 0)
        return error_set(err, "%s is not measured in bytes", stock_name(stock, kind));
    if (statement->of_kind[kind].form != SHARE_UNSAID)
        return error_set(err, "%s already has a share", stock_name(stock, kind));
    statement->of_kind[kind] = share;
    return true;
}

/* Commas and blanks separate items, except for blanks within one: "ram = 1 / 4", "ram=2 GB". */
static char **split_items(const char *text)
{
    g_autoptr(GRegex) inner_blanks =
        g_regex_new("(?<=[=/])\\s++|(?<=\\S)\\s++(?=[=/%]|[KMGT]B?\\s*+(,|$))",
                    G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autofree char *tight = g_regex_replace_literal(inner_blanks, text, -1, 0, "", 0, NULL);
    return g_strsplit_set(tight, "," BLANKS, -1);
}

bool shares_parse(const char *text, const struct stock *stock, struct shares *shares,
                  struct error *err)
{
    struct statement statement = {0};
    g_auto(GStrv) items = text ? split_items(text) : NULL;
    for (char **item = items; item && *item; item++)
        if (**item && !state_item(&statement, *item, stock, err))
            return error_wrap(err, NOWHERE, "\"%.80s\"", *item);

    for (int kind = 0; kind < STOCK_KIND_LIMIT; kind++) {
        struct share share = statement.of_kind[kind];
        shares->amount[kind] =
            amount_of(share.form == SHARE_UNSAID ? statement.of_others : share, kind, stock);
    }
    return true;
}
