#include "negotiator/core/charging.h"

#include "classad/eval.h"
#include "common/config/text.h"

/* The caller frees it. NULL if the job does not say. */
static char *fix_text(struct classad *job, const char *attribute)
{
    const struct classad_expr *expr = classad_get(job, attribute);
    char *text = g_strdup(classad_string_of(job, attribute, NULL));
    if (text && !classad_expr_literal(expr))
        classad_set_string(job, attribute, text);
    else if (expr && !text)
        classad_remove(job, attribute);
    return text;
}

static bool is_listed(const char *list, const char *user)
{
    g_auto(GStrv) patterns = text_split_list(list);
    for (char **pattern = patterns; *pattern; pattern++)
        if (g_pattern_match_simple(*pattern, user))
            return true;
    return false;
}

/* A name that is no group's is refused, since "ann.lee" could be another user's account. */
static bool check_group(const struct groups *groups, const char *name, const char *owner,
                        struct error *err)
{
    if (!groups_named(groups, name) && !g_str_equal(name, "nice-user"))
        return error_set(err, "GROUP_NAMES has no accounting group %.200s", name);
    g_autofree char *account = g_strconcat(name, ".", owner, NULL);
    const struct group *group = groups_find(groups, account);
    while (group && !group->settings->users)
        group = group->parent;
    return !group || is_listed(group->settings->users, owner) ||
           error_set(err, "%s may not use the accounting group %s (GROUP_USERS_%s)", owner, name,
                     group->settings->name);
}

static bool refuse_account(const char *owner, const char *account, struct error *err)
{
    return error_set(err, "%s cannot have jobs charged to \"%.200s\", but only to %s or GROUP.%s",
                     owner, account, owner, owner);
}

/* The accounts ignore what follows an @, and so must this. */
static bool check_account(const struct groups *groups, const char *account, const char *owner,
                          struct error *err)
{
    g_autofree char *name = g_strndup(account, strcspn(account, "@"));
    g_autofree char *ending = g_strdup_printf(".%.*s", (int)strcspn(owner, "@"), owner);
    if (g_str_equal(name, ending + 1))
        return true;
    if (!g_str_has_suffix(name, ending))
        return refuse_account(owner, account, err);
    name[strlen(name) - strlen(ending)] = '\0';
    return check_group(groups, name, owner, err);
}

bool charging_check(const void *groups, struct classad *job, struct error *err)
{
    g_autofree char *owner = fix_text(job, "Owner");
    g_autofree char *user = fix_text(job, "AcctGroupUser");
    g_autofree char *group = fix_text(job, "AcctGroup");
    g_autofree char *account = fix_text(job, "AccountingGroup");
    return (!user || g_str_equal(user, owner) || refuse_account(owner, user, err)) &&
           (!group || check_group(groups, group, owner, err)) &&
           (!account || !*account || check_account(groups, account, owner, err));
}
