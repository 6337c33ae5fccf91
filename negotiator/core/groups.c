#include "negotiator/core/groups.h"

#include <math.h>

#include "classad/eval.h"
#include "common/instant.h"

static void group_destroy(void *doomed)
{
    struct group *group = doomed;
    g_ptr_array_unref(group->children);
    g_ptr_array_unref(group->shapes);
    g_ptr_array_unref(group->submitters);
    g_free(group->label);
    g_free(group);
}

/* Takes over `label`. */
static struct group *add_node(struct groups *groups, struct group_settings settings, char *label,
                              struct group *parent)
{
    struct group *group = g_new(struct group, 1);
    *group = (struct group){
        .settings = &group->in_force,
        .in_force = settings,
        .index = (int)groups->all->len,
        .parent = parent,
        .children = g_ptr_array_new(),
        .shapes = g_ptr_array_new(),
        .submitters = g_ptr_array_new(),
    };
    group->label = label;
    g_ptr_array_add(groups->all, group);
    return group;
}

static void add_shape(struct groups *groups, struct group *whole, const struct shape_share *share)
{
    struct group_settings settings = {
        .name = whole->settings->name,
        .dynamic = true,
        .quota = share->fraction,
        .accept_surplus = true,
        .autoregroup = whole->settings->autoregroup,
    };
    char *label = g_strconcat(whole->label, "/", share->name, NULL);
    struct group *shape = add_node(groups, settings, label, whole->parent ? whole : NULL);
    shape->whole = whole;
    shape->share = share;
    g_ptr_array_add(whole->shapes, shape);
}

static void add_group(struct groups *groups, const struct group_settings *settings,
                      struct group *parent)
{
    struct group *group = add_node(groups, *settings, g_strdup(settings->name), parent);
    for (size_t i = 0; settings->shapes && i < settings->shapes->len; i++)
        add_shape(groups, group, &g_array_index(settings->shapes, struct shape_share, i));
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
    struct group_settings root = {
        .name = (char *)"<none>", .accept_surplus = true, .shapes = settings->ungrouped_shapes};
    add_group(groups, &root, NULL);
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

struct group *groups_named(const struct groups *groups, const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return g_hash_table_lookup(groups->by_name, lower);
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

size_t group_shape_of(const struct group *group, const struct classad *job, int64_t now_ms)
{
    struct classad_env env = {.my = job, .now_s = whole_seconds(now_ms)};
    for (size_t i = 0;; i++) {
        const struct shape_share *share = ((struct group *)group->shapes->pdata[i])->share;
        if (!share->condition || classad_is_true(classad_eval(share->condition, env)))
            return i;
    }
}

void group_charge(struct group *group, double weight, int count)
{
    tally_change(&group->usage, weight, count);
    for (; group; group = group_above(group))
        tally_change(&group->subtree_usage, weight, count);
}

static double own_headroom(const struct group *group)
{
    if (group->settings->accept_surplus)
        return INFINITY;
    return group->subtree_quota - group->subtree_usage.weight - group->subtree_promised.weight;
}

double group_headroom(const struct group *group)
{
    double headroom = INFINITY;
    for (; group; group = group->parent)
        headroom = fmin(headroom, own_headroom(group));
    return headroom;
}

const struct group *group_that_forbids(const struct group *group, double weight)
{
    while (group && weight <= own_headroom(group) + WEIGHT_TOLERANCE)
        group = group->parent;
    return group;
}

double group_ceiling(const struct group *group)
{
    double ceiling = INFINITY;
    for (; group; group = group->parent)
        if (!group->settings->accept_surplus)
            ceiling = fmin(ceiling, group->subtree_quota);
    return ceiling;
}

void group_promise(struct group *group, double weight, int count)
{
    for (; group; group = group_above(group))
        tally_change(&group->subtree_promised, weight, count);
}

bool group_has_promises(const struct group *group)
{
    for (; group; group = group->parent)
        if (!group->settings->accept_surplus && group->subtree_promised.count > 0)
            return true;
    return false;
}
