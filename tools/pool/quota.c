/* quota.c: `croft quota`, which shows the tree of groups and changes it while the pool runs. */
#include <stdio.h>
#include <stdlib.h>

#include "classad/eval.h"
#include "common/config/text.h"
#include "common/instant.h"
#include "tools/pool/adjust.h"
#include "tools/pool/listing.h"
#include "tools/simulator/inputs/notation.h"
#include "tools/table.h"

#define DEFAULT_EXPIRY "1h"

struct tree {
    struct table *table;
    bool has_overrides;
};

/* Below <none>, each dot or slash in a name is a level. */
static int depth_of(const struct classad *group)
{
    const char *name = classad_string_of(group, "Name", "");
    int depth = !g_str_has_prefix(name, "<none>");
    for (; *name; name++)
        depth += *name == '.' || *name == '/';
    return depth;
}

static void add_group(void *arg, const struct classad *group)
{
    static const char *const figures[] = {"Quota", "Allocation", "InUse", "Demand", "Announced"};
    struct tree *tree = arg;
    bool surplus_overridden = classad_get(group, "ConfiguredAcceptSurplus");
    const char *configured = classad_string_of(group, "ConfiguredQuotaRule", NULL);
    const char *rule = classad_string_of(group, "QuotaRule", "the pool");
    tree->has_overrides |= surplus_overridden || configured;

    table_add(tree->table, "%*s%s", 2 * depth_of(group), "", classad_string_of(group, "Name", ""));
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
        table_add(tree->table, "%.2f", classad_real_of(group, figures[i], 0));
    table_add(tree->table, "%s%s", classad_boolean_of(group, "AcceptSurplus", false) ? "yes" : "no",
              surplus_overridden ? "*" : "");
    if (configured)
        table_add(tree->table, "%s* (configured: %s)", rule, configured);
    else
        table_add(tree->table, "%s", rule);
}

static void print_tree(void *arg)
{
    const struct tree *tree = arg;
    table_flush(tree->table);
    if (tree->has_overrides)
        puts("\n* Set at run time; 'croft quota reset GROUP' goes back to the configuration.");
}

static int show(const struct arguments *arguments)
{
    OWNED(table) *table =
        table_create("GROUP >QUOTA >ALLOCATION >IN_USE >DEMAND >ANNOUNCED SURPLUS RULE", "  ");
    struct listing listing = {
        .subject = QUERY_GROUPS,
        .attributes = "",
        .add = add_group,
        .print = print_tree,
        .arg = &(struct tree){.table = table},
    };
    return listing_run(&listing, arguments);
}

static int set_quota(const struct arguments *arguments, char *group, const char *amount)
{
    bool percent = g_str_has_suffix(amount, "%");
    g_autofree char *number = g_strndup(amount, strlen(amount) - percent);
    struct adjust_message adjust = {.what = percent ? ADJUST_FRACTION : ADJUST_QUOTA};
    adjust.name = group;
    if (!adjust_read_value(arguments, number, &adjust.value))
        return EXIT_USAGE;
    adjust.value /= percent ? 100 : 1;
    g_autofree char *news = g_strdup_printf("the quota is %s %s", amount,
                                            percent ? "of its parent's" : "in slot weight");
    return adjust_run(arguments, adjust, news);
}

static int set_surplus(const struct arguments *arguments, char *group, const char *word)
{
    bool accept = false;
    if (!text_boolean(word, &accept))
        return usage_error(arguments, "\"%s\" is not yes or no", word);
    return adjust_run(arguments, (struct adjust_message){ADJUST_SURPLUS, group, .value = accept},
                      accept ? "accepts surplus" : "refuses surplus");
}

static int reset(const struct arguments *arguments, char *group, const char *which)
{
    static const struct {
        const char *which;
        enum adjustment what;
        const char *news;
    } resets[] = {
        {NULL, ADJUST_RESTORE_BOTH, "the quota and the surplus flag are as configured"},
        {"quota", ADJUST_RESTORE_QUOTA, "the quota is as configured"},
        {"surplus", ADJUST_RESTORE_SURPLUS, "the surplus flag is as configured"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(resets); i++)
        if (!g_strcmp0(which, resets[i].which))
            return adjust_run(arguments, (struct adjust_message){resets[i].what, .name = group},
                              resets[i].news);
    return usage_error(arguments, "\"%s\" is not quota or surplus", which);
}

static int announce(const struct arguments *arguments, char *group, const char *weight)
{
    const char *expiry =
        arguments_has(arguments, "for") ? arguments_value(arguments, "for") : DEFAULT_EXPIRY;
    int64_t seconds = 0;
    double value = 0;
    struct error err;
    if (!notation_seconds(expiry, &seconds, &err))
        return usage_error(arguments, "--for: %s", err.cause);
    if (!adjust_read_value(arguments, weight, &value))
        return EXIT_USAGE;
    g_autofree char *news = value > 0 && seconds > 0
                                ? g_strdup_printf("%s announced for %s", weight, expiry)
                                : g_strdup("nothing announced");
    return adjust_run(
        arguments, (struct adjust_message){ADJUST_DEMAND, group, value, seconds * MS_PER_S}, news);
}

static const struct verb {
    const char *name;
    const char *operands;
    bool value_is_optional;
    int (*run)(const struct arguments *arguments, char *group, const char *value);
} verbs[] = {
    {"set", "GROUP WEIGHT, or GROUP PERCENT%", .run = set_quota},
    {"surplus", "GROUP yes, or GROUP no", .run = set_surplus},
    {"reset", "GROUP, and perhaps quota or surplus", .value_is_optional = true, .run = reset},
    {"demand", "GROUP WEIGHT", .run = announce},
};

static const struct verb *verb_of(const GPtrArray *operands)
{
    for (size_t i = 0; operands->len > 0 && i < G_N_ELEMENTS(verbs); i++)
        if (g_str_equal(operands->pdata[0], verbs[i].name))
            return &verbs[i];
    return NULL;
}

static int run(const struct arguments *arguments)
{
    const GPtrArray *operands = arguments_operands(arguments);
    const struct verb *verb = verb_of(operands);
    if (arguments_has(arguments, "for") && (!verb || verb->run != announce))
        return usage_error(arguments, "--for goes only with demand");
    if (!verb)
        return show(arguments);
    if (operands->len != 3 && !(operands->len == 2 && verb->value_is_optional))
        return usage_error(arguments, "%s takes %s", verb->name, verb->operands);
    return verb->run(arguments, operands->pdata[1], operands->len > 2 ? operands->pdata[2] : NULL);
}

static const struct command_option options[] = {
    {.name = "for",
     .value = "TIME",
     .help = "How long announced demand lasts, as in 20m; by default " DEFAULT_EXPIRY},
    LISTING_OPTIONS,
    {0},
};

const struct command quota_command = {
    .name = "quota",
    .operands = "[GROUP]...\n"
                "       croft quota set GROUP (WEIGHT | PERCENT%)\n"
                "       croft quota surplus GROUP (yes | no)\n"
                "       croft quota reset GROUP [quota | surplus]\n"
                "       croft quota demand GROUP WEIGHT [--for TIME]",
    .verbs = "set surplus reset demand",
    .summary = "Show the groups' quotas, use and demand, or change them",
    .example = "croft quota set group_atlas.prod.mp 50%",
    .options = options,
    .run = run,
};
