/* names.c: why a knob that is set has no effect.
 *
 * A macro remembers that it was looked up. So whatever no program looked up while it read its
 * settings, itself or through another macro, is idle, and the rest is a matter of telling why. */
#include "common/config/knobs.h"
#include "common/config/macros.h"
#include "common/config/text.h"
#include "common/security/access.h"
#include "common/spelling.h"
#include "tools/check/checks.h"
#include "tools/check/condor_knobs.h"

/* Each search for a spelling goes through all known names. */
enum {
    SEARCH_LIMIT = 500
};

/* What would make a family's member count. */
static const struct membership {
    const char *list; /* the knob that names the members, if there is just one */
    const char *lack;
} memberships[] = {
    [KNOB_GROUP] = {"GROUP_NAMES", "is not in GROUP_NAMES"},
    [KNOB_SHAPE] = {NULL, "has no share in any group"},
    [KNOB_SLOT_TYPE] = {NULL, "is a slot type that no NUM_SLOTS_TYPE_<n> asks for"},
    [KNOB_CRON_JOB] = {"STARTD_CRON_JOBLIST", "is not in STARTD_CRON_JOBLIST"},
    [KNOB_RESOURCE] = {"PROVISION_RESOURCES", "is not in PROVISION_RESOURCES"},
    [KNOB_PERIODIC] = {NULL, "is not among the SYSTEM_PERIODIC_<action>_NAMES"},
    [KNOB_REQUIREMENT] = {"SUBMIT_REQUIREMENT_NAMES", "is not in SUBMIT_REQUIREMENT_NAMES"},
    [KNOB_UNEXPANDED] = {"JOB_TRANSFORM_NAMES", "is not in JOB_TRANSFORM_NAMES"},
};

struct audit {
    const struct readings *readings;
    struct findings *findings;
    GPtrArray *macros;     /* each that any program has, once */
    GHashTable *read;      /* the names that a program looked up */
    GHashTable *mentioned; /* those that any macro leads to */
    GHashTable *known;     /* HTCondor's, and croft's that are of no family */
    char **members[G_N_ELEMENTS(memberships)];
    int searches_left;
};

static const GPtrArray *macros_of(const struct reading *reading)
{
    return macros_all(config_macros(reading->config));
}

static void add_used_names(GHashTable *names, const struct reading *reading)
{
    const GPtrArray *macros = macros_of(reading);
    for (guint i = 0; i < macros->len; i++) {
        const struct macro *macro = macros->pdata[i];
        if (macro->used)
            g_hash_table_add(names, macro->name);
    }
}

static void gather_macros(struct audit *audit)
{
    g_autoptr(GHashTable) seen = text_table_create(NULL, NULL);
    for (guint i = 0; i < audit->readings->all->len; i++) {
        const struct reading *reading = readings_at(audit->readings, i);
        add_used_names(audit->read, reading);
        const GPtrArray *macros = macros_of(reading);
        for (guint j = 0; j < macros->len; j++) {
            struct macro *macro = macros->pdata[j];
            if (g_hash_table_add(seen, macro->name) && macro->text->len > 0)
                g_ptr_array_add(audit->macros, macro);
        }
    }
}

static void gather_known_names(struct audit *audit)
{
    g_auto(GStrv) condors = text_split_list(condor_knob_names);
    for (char **name = condors; *name; name++)
        g_hash_table_add(audit->known, g_strdup(*name));
    EACH_KNOB(knob) {
        if (!strchr(knob->name, '<'))
            g_hash_table_add(audit->known, g_strdup(knob->name));
        if (knob->alias)
            g_hash_table_add(audit->known, g_strdup(knob->alias));
    }
}

/* The caller frees it. A fault in the knob has been told already. */
static char **list_in(const struct config *config, const char *knob)
{
    g_autofree char *list = NULL;
    if (knob)
        config_value(config, knob, &list, &(struct error){0});
    return text_split_list(list);
}

static void gather_members(struct audit *audit)
{
    for (enum knob_scope scope = 0; scope < G_N_ELEMENTS(memberships); scope++) {
        const char *subsystem = scope == KNOB_CRON_JOB ? "STARTD" : "NEGOTIATOR";
        audit->members[scope] =
            list_in(readings_find(audit->readings, subsystem)->config, memberships[scope].list);
    }
}

/* Spelling */

static void offer_keys(struct spelling *spelling, GHashTable *names)
{
    GHashTableIter each;
    void *name = NULL;
    for (g_hash_table_iter_init(&each, names); g_hash_table_iter_next(&each, &name, NULL);)
        if (!text_same(name, spelling->typed))
            spelling_offer(spelling, name);
}

/* Between underscores, or after the last. */
static bool has_word(const char *name, const char *word)
{
    for (const char *at = name; (at = strchr(at, '_')); at++) {
        const char *rest = text_after(at + 1, word);
        if (rest && (*rest == '_' || *rest == '\0'))
            return true;
    }
    return false;
}

static void offer_members(struct spelling *spelling, const struct knob *family, char **members,
                          GStringChunk *names)
{
    for (; *members; members++) {
        if (!has_word(spelling->typed, *members))
            continue;
        g_autofree char *name = knob_name_of(family, *members);
        spelling_offer(spelling, g_string_chunk_insert(names, name));
    }
}

/* For the families whose members are numbers, the one that the typed name has. */
static char **numbers_in(const char *typed)
{
    const char *digits = typed + strcspn(typed, "0123456789");
    g_autofree char *number = g_strndup(digits, strspn(digits, "0123456789"));
    return text_split_list(number);
}

/* The caller's; NULL if there is none. */
static char *intended_knob(struct audit *audit, const char *typed)
{
    if (audit->searches_left-- <= 0)
        return NULL;
    struct spelling spelling = {.typed = typed};
    g_autoptr(GStringChunk) names = g_string_chunk_new(0);
    g_auto(GStrv) numbers = numbers_in(typed);
    offer_keys(&spelling, audit->known);
    EACH_KNOB(knob)
        offer_members(&spelling, knob,
                      strstr(knob->name, "<n>") ? numbers : audit->members[knob->scope], names);
    /* A name that may well be one of HTCondor's unlisted ones must be nearer. */
    bool is_doubtful = condor_knob_is_likely(typed) && 8 * spelling.distance > strlen(typed);
    return spelling.distance > 0 && !is_doubtful ? g_strdup(spelling.nearest) : NULL;
}

/* Appends to a sentence. */
static char *suggestion(const char *name)
{
    return name ? g_strdup_printf("; did you mean %s?", name) : g_strdup("");
}

/* Mentions */

static char *suggest_macro(struct audit *audit, const char *name)
{
    struct spelling spelling = {.typed = name};
    if (audit->searches_left-- > 0)
        for (guint i = 0; i < audit->macros->len; i++)
            spelling_offer(&spelling, ((const struct macro *)audit->macros->pdata[i])->name);
    return suggestion(spelling.nearest);
}

static void tell_undefined(struct audit *audit, const struct macro *macro, const char *name)
{
    g_autofree char *hint = suggest_macro(audit, name);
    findings_add(audit->findings, FINDING_UNDEFINED, macro->origin,
                 "%s uses $(%s), which is not set and so is empty%s", macro->name, name, hint);
}

static bool is_set_anywhere(const struct audit *audit, const char *name)
{
    for (guint i = 0; i < audit->readings->all->len; i++)
        if (macros_find_even_empty(config_macros(readings_at(audit->readings, i)->config), name))
            return true;
    return false;
}

/* As SLOT1_Rack does for Rack. */
static bool is_set_for_a_slot(const struct audit *audit, const char *name)
{
    for (guint i = 0; i < audit->macros->len; i++) {
        const char *rest =
            text_after(((const struct macro *)audit->macros->pdata[i])->name, "SLOT");
        if (rest && has_word(rest, name))
            return true;
    }
    return false;
}

/* A program passes over a listed name that has no value, and its ads then lack the attribute. */
static void review_attribute_list(struct audit *audit, const char *subsystem, const char *knob)
{
    const struct config *config = readings_find(audit->readings, subsystem)->config;
    g_auto(GStrv) names = list_in(config, knob);
    for (char **each = names; *each; each++) {
        const char *name = *each + (**each == '+');
        if (is_set_anywhere(audit, name) || is_set_for_a_slot(audit, name))
            continue;
        g_autofree char *hint = suggest_macro(audit, name);
        findings_add(audit->findings, FINDING_UNDEFINED, config_origin(config, knob),
                     "%s lists %s, which is not set and so is left out%s", knob, name, hint);
    }
}

/* A transform has macros of its own. */
static bool is_expanded_by_a_program(const struct audit *audit, const struct macro *macro)
{
    return g_hash_table_contains(audit->read, macro->name) &&
           !text_after(macro->name, "JOB_TRANSFORM_");
}

/* In $(NAME), $(NAME:default) and $FUNCTION(NAME), but not in $$(NAME). */
static void follow_mentions(struct audit *audit, const struct macro *macro)
{
    for (const char *at = macro->text->str; (at = strchr(at, '$')); at += 1 + (at[1] == '$')) {
        const char *open = at + 1 + text_name_length(at + 1);
        if (*open != '(')
            continue;
        char *name = g_strndup(open + 1, text_name_length(open + 1));
        bool is_plain = open == at + 1 && *name && open[1 + strlen(name)] == ')';
        if (is_plain && is_expanded_by_a_program(audit, macro) && !text_same(name, "DOLLAR") &&
            !is_set_anywhere(audit, name))
            tell_undefined(audit, macro, name);
        g_hash_table_add(audit->mentioned, name);
    }
}

/* Idle knobs. Each of these is false if the explanation is another. */

static bool tell_prefixed(struct audit *audit, const struct macro *macro)
{
    const char *dot = strchr(macro->name, '.');
    g_autofree char *prefix = dot ? g_strndup(macro->name, dot - macro->name) : NULL;
    if (!prefix || !(condor_has_subsystem(prefix) || readings_find(audit->readings, prefix)))
        return false;
    const char *plain = dot + 1;
    g_autofree char *intended =
        g_hash_table_contains(audit->known, plain) ? NULL : intended_knob(audit, plain);
    if (intended)
        findings_add(audit->findings, FINDING_MISSPELT, macro->origin,
                     "%s is no knob; did you mean %s.%s?", macro->name, prefix, intended);
    else
        findings_add(audit->findings, FINDING_IGNORED, macro->origin,
                     readings_find(audit->readings, prefix)
                         ? "%s has no effect: croft's %s does not read %s"
                         : "%s has no effect: croft has no %s; if it acts on %s, drop the prefix",
                     macro->name, prefix, plain);
    return true;
}

static bool tell_overridden(const struct audit *audit, const struct macro *macro)
{
    for (guint i = 0; i < audit->readings->all->len; i++) {
        const char *subsystem = config_subsystem(readings_at(audit->readings, i)->config);
        g_autofree char *prefixed = g_strconcat(subsystem, ".", macro->name, NULL);
        if (g_hash_table_contains(audit->read, prefixed)) {
            findings_add(audit->findings, FINDING_UNUSED, macro->origin,
                         "%s has no effect, since %s is set", macro->name, prefixed);
            return true;
        }
    }
    return false;
}

/* GROUP_QUOTA_DYNAMIC_a could be the static quota of DYNAMIC_a, so the shortest member wins. */
static const struct knob *family_of(const char *name, char **member)
{
    const struct knob *family = NULL;
    EACH_KNOB(knob) {
        bool has_members = memberships[knob->scope].lack && strchr(knob->name, '<');
        g_autofree char *its = has_members ? knob_member_of(knob, name) : NULL;
        if (its && (!family || strlen(its) < strlen(*member))) {
            family = knob;
            g_free(*member);
            *member = g_steal_pointer(&its);
        }
    }
    return family;
}

static bool tell_unlisted(struct audit *audit, const struct macro *macro)
{
    g_autofree char *member = NULL;
    const struct knob *family = family_of(macro->name, &member);
    if (!family)
        return false;
    struct spelling spelling = {.typed = member};
    if (audit->searches_left-- > 0)
        for (char **listed = audit->members[family->scope]; *listed; listed++)
            spelling_offer(&spelling, *listed);
    if (spelling.nearest && spelling.distance == 0)
        return true; /* A fault in the list, which has been told, kept it from being read. */
    g_autofree char *hint = suggestion(spelling.nearest);
    findings_add(audit->findings, FINDING_UNLISTED, macro->origin, "%s has no effect: %s %s%s",
                 macro->name, member, memberships[family->scope].lack, hint);
    return true;
}

static bool tell_misspelt(struct audit *audit, const struct macro *macro)
{
    g_autofree char *intended = intended_knob(audit, macro->name);
    if (intended)
        findings_add(audit->findings, FINDING_MISSPELT, macro->origin,
                     "%s is no knob; did you mean %s?", macro->name, intended);
    return intended != NULL;
}

static void tell_ignored(const struct audit *audit, const struct macro *macro)
{
    findings_add(audit->findings, FINDING_IGNORED, macro->origin,
                 "%s is a knob of HTCondor's that croft does not act on", macro->name);
}

static void explain_idle(struct audit *audit, const struct macro *macro)
{
    if (tell_prefixed(audit, macro) || tell_overridden(audit, macro))
        return;
    bool is_known = g_hash_table_contains(audit->known, macro->name);
    if (!is_known && (g_hash_table_contains(audit->mentioned, macro->name) ||
                      tell_misspelt(audit, macro) || tell_unlisted(audit, macro)))
        return;
    if (is_known || condor_knob_is_likely(macro->name))
        tell_ignored(audit, macro);
    else
        findings_add(audit->findings, FINDING_UNUSED, macro->origin,
                     "%s is set, but nothing uses it", macro->name);
}

/* Every name that ends in _LIMIT is looked up, as a concurrency limit. */
static bool is_taken_for_a_limit(const struct audit *audit, const char *name)
{
    const char *suffix = strrchr(name, '_');
    if (!suffix || !text_same(suffix, "_LIMIT") || !g_hash_table_contains(audit->known, name) ||
        g_hash_table_contains(audit->mentioned, name))
        return false;
    EACH_KNOB(knob)
        if (text_same(knob->name, name))
            return false;
    return true;
}

/* Those that steer the reading of files are looked up only when the case arises. */
static bool steers_loading(const char *name)
{
    EACH_KNOB(knob)
        if (!knob->section && text_same(knob->name, name))
            return true;
    return false;
}

static bool is_idle(const struct audit *audit, const char *name)
{
    return (!g_hash_table_contains(audit->read, name) && !steers_loading(name)) ||
           is_taken_for_a_limit(audit, name);
}

void check_names(const struct inspection *inspection)
{
    g_autoptr(GPtrArray) macros = g_ptr_array_new();
    g_autoptr(GHashTable) read = text_table_create(NULL, NULL);
    g_autoptr(GHashTable) mentioned = text_table_create(g_free, NULL);
    g_autoptr(GHashTable) known = text_table_create(g_free, NULL);
    struct audit audit = {
        inspection->readings,         inspection->findings, macros, read, mentioned, known,
        .searches_left = SEARCH_LIMIT};
    gather_macros(&audit);
    gather_known_names(&audit);
    gather_members(&audit);
    for (guint i = 0; i < macros->len; i++)
        follow_mentions(&audit, macros->pdata[i]);
    review_attribute_list(&audit, "STARTD", "STARTD_ATTRS");
    review_attribute_list(&audit, "SUBMIT", "SUBMIT_ATTRS");
    for (guint i = 0; i < macros->len; i++) {
        const struct macro *macro = macros->pdata[i];
        if (is_idle(&audit, macro->name) && !access_is_about_security(macro->name))
            explain_idle(&audit, macro);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(audit.members); i++)
        g_strfreev(audit.members[i]);
}
