/* knobs_negotiator.c: the group tree and concurrency limits. */
#include "common/config/knobs.h"
#include "common/config/text.h"

static void clear_array(void *field)
{
    g_clear_pointer((GArray **)field, g_array_unref);
}

static void group_clear(void *group)
{
    g_free(((struct group_settings *)group)->name);
}

static void init_groups(UNUSED const struct knob_reader *reader, void *field)
{
    GArray **groups = field;
    *groups = g_array_new(false, false, sizeof(struct group_settings));
    g_array_set_clear_func(*groups, group_clear);
}

static int depth_of(const struct group_settings *group)
{
    int depth = 0;
    for (const char *at = group->name; *at; at++)
        depth += *at == '.';
    return depth;
}

static int compare_depths(const void *a, const void *b)
{
    return depth_of(a) - depth_of(b);
}

static bool check_parent(const char *name, GHashTable *listed, struct error *err)
{
    const char *dot = strrchr(name, '.');
    g_autofree char *parent = dot ? g_strndup(name, dot - name) : NULL;
    return !parent || g_hash_table_contains(listed, parent) ||
           error_set(err, "%s is listed, but its parent %s is not", name, parent);
}

static bool parse_groups(const struct knob_value *value, void *field, struct error *err)
{
    GArray *groups = *(GArray **)field;
    g_auto(GStrv) names = text_split_list(value->text);
    g_autoptr(GHashTable) listed = text_table_create(NULL, NULL);
    for (char **name = names; *name; name++) {
        if (!g_hash_table_add(listed, *name))
            continue;
        struct group_settings group = {.name = g_strdup(*name)};
        g_array_append_val(groups, group);
    }
    g_array_sort(groups, compare_depths);

    for (size_t i = 0; i < groups->len; i++) {
        struct group_settings *group = &g_array_index(groups, struct group_settings, i);
        if (!check_parent(group->name, listed, err) ||
            !knobs_read(value->reader, KNOB_GROUP, group->name, group, err))
            return false;
    }
    return true;
}

const struct knob_type knob_groups = {"list", parse_groups, init_groups, clear_array};

static bool parse_quota(const struct knob_value *value, void *field, struct error *err)
{
    struct group_settings *group = (void *)((char *)field - value->knob->offset);
    group->dynamic = value->knob->type == &knob_dynamic_quota;
    return knob_real.parse(value, field, err);
}

const struct knob_type knob_static_quota = {.name = "number", .parse = parse_quota};
const struct knob_type knob_dynamic_quota = {.name = "fraction", .parse = parse_quota};

static void limit_clear(void *limit)
{
    g_free(((struct named_number *)limit)->name);
}

static void init_limits(UNUSED const struct knob_reader *reader, void *field)
{
    GArray **limits = field;
    *limits = g_array_new(false, false, sizeof(struct named_number));
    g_array_set_clear_func(*limits, limit_clear);
}

/* Many knobs that have nothing to do with concurrency end in _LIMIT, so nothing is a fault. */
static bool parse_limit(const struct knob_value *value, void *field, UNUSED struct error *err)
{
    struct named_number limit = {0};
    bool truth = false;
    struct error ignored;
    if (text_boolean(value->text, &truth) || !knob_real.parse(value, &limit.number, &ignored))
        return true;
    limit.name = g_ascii_strdown(value->member, -1);
    g_array_append_val(*(GArray **)field, limit);
    return true;
}

const struct knob_type knob_limit = {"number", parse_limit, init_limits, clear_array};
