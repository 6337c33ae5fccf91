#include "negotiator/core/groups.h"

#include <math.h>

static const struct group_settings root_settings = {.name = (char *)"<none>",
                                                    .accept_surplus = true};

static void group_destroy(void *doomed)
{
    struct group *group = doomed;
    g_ptr_array_unref(group->children);
    g_ptr_array_unref(group->submitters);
    g_free(group);
}

static void add_group(struct groups *groups, const struct group_settings *settings,
                      struct group *parent)
{
    struct group *group = g_new(struct group, 1);
    *group = (struct group){
        .settings = settings,
        .index = (int)groups->all->len,
        .parent = parent,
        .children = g_ptr_array_new(),
        .submitters = g_ptr_array_new(),
    };
    g_ptr_array_add(groups->all, group);
    if (!parent)
        return;
    g_ptr_array_add(parent->children, group);
    g_hash_table_insert(groups->by_name, g_ascii_strdown(settings->name, -1), group);
}

struct groups *groups_create(const struct negotiator_settings *settings)
{
    struct groups *groups = g_new(struct groups, 1);
    *groups = (struct groups){
        .all = g_ptr_array_new_with_free_func(group_destroy),
        .by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .oversubscribe = settings->allow_oversubscription,
        .pool_weight = NAN,
    };
    add_group(groups, &root_settings, NULL);
    for (size_t i = 0; i < settings->groups->len; i++) {
        const struct group_settings *own =
            &g_array_index(settings->groups, struct group_settings, i);
        add_group(groups, own, groups_find(groups, own->name));
    }
    return groups;
}

void groups_destroy(struct groups *groups)
{
    if (!groups)
        return;
    g_ptr_array_unref(groups->all);
    g_hash_table_unref(groups->by_name);
    g_free(groups);
}

/* The last part of a name is its user, unless it is the only one. */
struct group *groups_find(const struct groups *groups, const char *submitter)
{
    g_autofree char *name = g_ascii_strdown(submitter, -1);
    for (char *dot = strrchr(name, '.');; dot = strrchr(name, '.')) {
        if (dot)
            *dot = '\0';
        struct group *group = g_hash_table_lookup(groups->by_name, name);
        if (group || !dot)
            return group ? group : groups_root(groups);
    }
}

void group_charge(struct group *group, double weight, int count)
{
    tally_change(&group->usage, weight, count);
    for (; group; group = group->parent)
        tally_change(&group->subtree_usage, weight, count);
}

double group_headroom(const struct group *group)
{
    double headroom = INFINITY;
    for (; group; group = group->parent)
        if (!group->settings->accept_surplus)
            headroom = fmin(headroom, group->subtree_quota - group->subtree_usage.weight);
    return headroom;
}
