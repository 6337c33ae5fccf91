/* rules_match.c: what the job requests, and the Requirements that follow from it. */
#include <math.h>

#include "classad/print.h"
#include "common/alternatives.h"
#include "common/config/evaluate.h"
#include "common/config/text.h"
#include "queue/submit/draft.h"

#define ENOUGH_SUITABLE_GPUS "countMatches(MY.RequireGPUs, TARGET.AvailableGPUs) >= RequestGPUs"

enum {
    UNIVERSE_SCHEDULER = 7,
    UNIVERSE_LOCAL = 12,
};

bool is_standard_request(const char *attribute)
{
    static const char *const standard[] = {"RequestCpus", "RequestMemory", "RequestDisk",
                                           "RequestGPUs", NULL};
    return text_is_among(attribute, standard);
}

void check_request(struct draft *draft, const char *attribute, const struct classad_expr *expr)
{
    if (!expr || classad_expr_dependencies(expr)->count > 0)
        return;
    struct classad_value value = evaluate_alone(expr);
    if (classad_number_or(value, 0) < 0)
        draft_fail(draft, "a request cannot be negative");
    else if (value.type == CLASSAD_STRING && is_standard_request(attribute))
        draft_fail(draft, "a request must be a number: write it without quotes");
    else if (value.type != CLASSAD_STRING && value.type != CLASSAD_UNDEFINED &&
             isnan(classad_number_or(value, NAN)))
        draft_fail(draft, "a request must be a number");
}

void rule_request(struct draft *draft, const struct submit_command *command, const char *text)
{
    const struct classad_expr *expr =
        text_same(text, "undefined") ? NULL : draft_parse(draft, text);
    check_request(draft, command->attribute, expr);
    draft_set(draft, command->attribute, expr);
}

/* CUDA 11.2 is 11020. */
static void set_runtime(struct draft *draft, const struct submit_command *command, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, ".", 2);
    int64_t major = 0;
    int64_t minor = 0;
    if (!g_ascii_string_to_signed(parts[0], 10, 0, G_MAXINT32, &major, NULL) ||
        (parts[1] && !g_ascii_string_to_signed(parts[1], 10, 0, 99, &minor, NULL)))
        draft_fail(draft, "\"%.200s\" is not a version such as 12.4", text);
    draft_set_integer(draft, command->attribute, major >= 1000 ? major : major * 1000 + minor * 10);
}

static bool reads(const struct classad_expr *expr, const char *name)
{
    const struct classad_dependencies *read = expr ? classad_expr_dependencies(expr) : NULL;
    for (size_t i = 0; read && i < read->count; i++)
        if (text_same(read->names[i]->text, name))
            return true;
    return false;
}

void require_gpus(struct draft *draft)
{
    static const struct {
        const char *command;
        submit_rule *rule;
        const char *property;
        const char *test;
    } bounds[] = {
        {"gpus_minimum_capability", rule_expression, "Capability", ">= GPUsMinCapability"},
        {"gpus_maximum_capability", rule_expression, "Capability", "<= GPUsMaxCapability"},
        {"gpus_minimum_memory", rule_mib, "GlobalMemoryMb", ">= GPUsMinMemory"},
        {"gpus_minimum_runtime", set_runtime, "MaxSupportedVersion", ">= GPUsMinRuntime"},
    };
    const struct classad_expr *own = draft_parse(draft, draft_text(draft, "require_gpus"));
    g_autoptr(GString) all = g_string_new(NULL);
    draft_join(all, " && ", own);
    bool bounded = false;
    for (size_t i = 0; i < G_N_ELEMENTS(bounds); i++) {
        if (!draft_apply(draft, bounds[i].command, bounds[i].rule) ||
            reads(own, bounds[i].property))
            continue;
        g_string_append_printf(all, "%s%s %s", all->len ? " && " : "", bounds[i].property,
                               bounds[i].test);
        bounded = true;
    }
    if (bounded)
        draft_set_composed(draft, "RequireGPUs", all->str);
    else if (own)
        draft_set(draft, "RequireGPUs", own);
}

void rule_gpus(struct draft *draft, const struct submit_command *command, const char *text)
{
    rule_request(draft, command, text);
    require_gpus(draft);
}

/* Requirements in the making. A test is left out if the user or the site has one of their own. */
struct clauses {
    struct draft *draft;
    const struct classad_expr *user, *site;
    GString *text;
};

static bool is_named(const struct clauses *clauses, const char *name)
{
    return reads(clauses->user, name) || reads(clauses->site, name);
}

static GString *next_clause(const struct clauses *clauses)
{
    return g_string_append(clauses->text, clauses->text->len ? " && " : "");
}

static void add_own(const struct clauses *clauses, const struct classad_expr *expr)
{
    if (!expr)
        return;
    classad_print(g_string_append(next_clause(clauses), "("), expr, CLASSAD_STYLE_EXACT);
    g_string_append(clauses->text, ")");
}

static void append_string(const struct clauses *clauses, const char *string)
{
    OWNED(classad_expr) *expr = classad_expr_from_text(clauses->draft->request->context, string);
    classad_print(clauses->text, expr, CLASSAD_STYLE_EXACT);
}

static void add_equality(const struct clauses *clauses, const char *name, const char *value)
{
    g_string_append_printf(next_clause(clauses), "(TARGET.%s == ", name);
    append_string(clauses, value);
    g_string_append(clauses->text, ")");
}

static void add_platform(const struct clauses *clauses)
{
    static const char *const system_names[] = {"OpSys",         "OpSysAndVer",    "OpSysName",
                                               "OpSysLongName", "OpSysShortName", "OpSysLegacy"};
    const struct host_settings *host = &clauses->draft->request->settings->host;
    bool names_system = false;
    for (size_t i = 0; i < G_N_ELEMENTS(system_names); i++)
        names_system |= is_named(clauses, system_names[i]);

    if (!is_named(clauses, "Arch"))
        add_equality(clauses, "Arch", host->arch);
    if (classad_boolean_of(clauses->draft->ad, "WantDocker", false))
        g_string_append(next_clause(clauses), "TARGET.HasDocker");
    else if (classad_boolean_of(clauses->draft->ad, "WantContainer", false))
        g_string_append(next_clause(clauses), "TARGET.HasContainer");
    else if (!names_system)
        add_equality(clauses, "OpSys", host->opsys);
}

/* Adds a test unless the request is absent, or plainly no more than every slot has. */
static void add_resource(const struct clauses *clauses, const char *request, double given)
{
    const char *resource = request + strlen("Request");
    const struct classad_expr *expr = classad_get(clauses->draft->ad, request);
    const struct classad_value *literal = expr ? classad_expr_literal(expr) : NULL;
    if (literal && literal->type == CLASSAD_STRING)
        g_string_append_printf(next_clause(clauses), "regexp(%s, TARGET.%s)", request, resource);
    else if (expr && (!literal || classad_number_or(*literal, 0) > given))
        g_string_append_printf(next_clause(clauses), "(TARGET.%s >= %s)", resource, request);
}

static bool is_custom_request(const char *attribute)
{
    const char *resource = text_after(attribute, "Request");
    return resource && g_ascii_isalpha(*resource) && !is_standard_request(attribute) &&
           !text_same(attribute, "RequestedChroot");
}

static void add_custom_resources(const struct clauses *clauses)
{
    g_autoptr(GPtrArray) requests = g_ptr_array_new();
    for (struct classad_cursor at = {.ad = clauses->draft->ad}; classad_next(&at);)
        if (is_custom_request(at.attribute.name->text))
            g_ptr_array_add(requests, (char *)at.attribute.name->text);
    g_ptr_array_sort(requests, text_compare_elements);
    for (size_t i = 0; i < requests->len; i++)
        if (!is_named(clauses, (char *)requests->pdata[i] + strlen("Request")))
            add_resource(clauses, requests->pdata[i], 0);
}

static void add_resources(const struct clauses *clauses)
{
    add_resource(clauses, "RequestDisk", 0);
    add_resource(clauses, "RequestMemory", 0);
    if (!is_named(clauses, "Cpus"))
        add_resource(clauses, "RequestCpus", 1);
    const struct classad *ad = clauses->draft->ad;
    bool has_shapes = classad_get(ad, ALTERNATIVES_ATTRIBUTE); /* of which some may need no GPU */
    if (classad_get(ad, "RequireGPUs") && has_shapes)
        g_string_append(next_clause(clauses),
                        "((RequestGPUs ?: 0) == 0 || " ENOUGH_SUITABLE_GPUS ")");
    else if (classad_get(ad, "RequireGPUs") && classad_real_of(ad, "RequestGPUs", 1) > 0)
        g_string_append(next_clause(clauses), "(" ENOUGH_SUITABLE_GPUS ")");
    else if (!is_named(clauses, "GPUs") && !has_shapes)
        add_resource(clauses, "RequestGPUs", 0);
    add_custom_resources(clauses);
}

static void append_transfer_test(const struct clauses *clauses)
{
    g_string_append(clauses->text, "(TARGET.HasFileTransfer");
    g_auto(GStrv) inputs =
        text_split(classad_string_of(clauses->draft->ad, "TransferInput", NULL), ",");
    g_autoptr(GHashTable) schemes = text_table_create(NULL, NULL);
    for (char **input = inputs; *input; input++) {
        char *scheme_end = strstr(*input, "://");
        if (!scheme_end)
            continue;
        *scheme_end = '\0';
        if (!g_hash_table_add(schemes, *input))
            continue;
        g_string_append(clauses->text, " && stringListIMember(");
        append_string(clauses, *input);
        g_string_append(clauses->text, ", TARGET.HasFileTransferPluginMethods)");
    }
    g_string_append(clauses->text, ")");
}

static void add_file_access(const struct clauses *clauses)
{
    static const char same_domain[] = "(TARGET.FileSystemDomain == MY.FileSystemDomain)";
    const struct classad *ad = clauses->draft->ad;
    int64_t universe = classad_integer_of(ad, "JobUniverse", 0);
    const char *mode = classad_string_of(ad, "ShouldTransferFiles", "IF_NEEDED");
    bool transfers = !text_same(mode, "NO");
    bool shares = !text_same(mode, "YES") && !is_named(clauses, "FileSystemDomain");
    if (universe == UNIVERSE_SCHEDULER || universe == UNIVERSE_LOCAL ||
        (transfers ? is_named(clauses, "HasFileTransfer") : !shares))
        return;
    next_clause(clauses);
    if (!transfers) {
        g_string_append(clauses->text, same_domain);
    } else if (shares) {
        g_string_append_printf(clauses->text, "(%s || ", same_domain);
        append_transfer_test(clauses);
        g_string_append(clauses->text, ")");
    } else {
        append_transfer_test(clauses);
    }
}

bool requirements_depend_on(const char *attribute)
{
    static const char *const others[] = {
        "RequireGPUs",         "JobUniverse",   "WantDocker",           "WantContainer",
        "ShouldTransferFiles", "TransferInput", ALTERNATIVES_ATTRIBUTE, NULL};
    return text_after(attribute, "Request") || text_is_among(attribute, others);
}

void rule_requirements(struct draft *draft, const struct submit_command *command, const char *text)
{
    const struct classad_expr *own = draft_parse(draft, text);
    if (draft->is_first) {
        classad_expr_release(draft->first_requirements);
        draft->first_requirements = classad_expr_retain(own);
    }
    g_autoptr(GString) all = g_string_new(NULL);
    struct clauses clauses = {draft, own ? own : draft->first_requirements,
                              draft->request->settings->submit.more_requirements, all};
    add_own(&clauses, clauses.user);
    add_own(&clauses, clauses.site);
    add_platform(&clauses);
    add_resources(&clauses);
    add_file_access(&clauses);
    draft_set_composed(draft, command->attribute, all->len ? all->str : "true");
}
