/* knobs_negotiator.c: the negotiator's rows, and the types of groups, shares and limits. */
#include <math.h>

#include "common/config/evaluate.h"
#include "common/config/knobs.h"
#include "common/config/text.h"

static void clear_array(void *field)
{
    g_clear_pointer((GArray **)field, g_array_unref);
}

static void group_clear(void *group)
{
    g_free(((struct group_settings *)group)->name);
    g_free(((struct group_settings *)group)->users);
    clear_array(&((struct group_settings *)group)->shapes);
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
        struct group_settings group = {.name = g_strdup(*name), .most_quota = INFINITY};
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

static struct group_settings *group_around(const struct knob_value *value, void *field)
{
    return (void *)((char *)field - value->knob->offset);
}

static bool parse_quota(const struct knob_value *value, void *field, struct error *err)
{
    group_around(value, field)->dynamic = value->knob->type == &knob_dynamic_quota;
    return knob_real.parse(value, field, err);
}

const struct knob_type knob_static_quota = {.name = "number", .parse = parse_quota};
const struct knob_type knob_dynamic_quota = {.name = "fraction", .parse = parse_quota};

/* The quota has been read by now. */
static bool parse_bound(const struct knob_value *value, void *field, struct error *err)
{
    struct group_settings *group = group_around(value, field);
    const double *bound = field;
    group->follows_demand = true;
    if (!knob_real.parse(value, field, err))
        return false;
    if (group->dynamic && *bound > 1)
        return error_set(err, "%.15g is more than 1, and the group's quota is a fraction", *bound);
    return (group->least_quota <= group->quota && group->quota <= group->most_quota) ||
           error_set(err, "%.15g is %s than the group's quota of %.15g", *bound,
                     *bound > group->quota ? "more" : "less", group->quota);
}

static const struct knob_type knob_bound = {.name = "number", .parse = parse_bound};

static const char OTHER_SHAPE[] = "other";
static const double FRACTION_TOLERANCE = 1e-9;

static void share_clear(void *doomed)
{
    struct shape_share *share = doomed;
    g_free(share->name);
    classad_expr_release(share->condition);
}

static bool parse_fraction(struct classad_context *context, const char *text, double *fraction,
                           struct error *err)
{
    bool percent = g_str_has_suffix(text, "%");
    g_autofree char *number = g_strndup(text, strlen(text) - percent);
    if (!evaluate_real(context, number, fraction, err))
        return false;
    *fraction /= percent ? 100 : 1;
    return (*fraction >= 0 && *fraction <= 1) ||
           error_set(err, "%.80s is not a share from 0 to 1, or from 0%% to 100%%", text);
}

static bool parse_share(const struct knob_reader *reader, const char *text,
                        struct shape_share *share, struct error *err)
{
    size_t length = text_name_length(text);
    share->name = g_strndup(text, length);
    if (length == 0 || !g_ascii_isspace(text[length]))
        return error_set(err, "\"%.80s\" is not a shape and its share, as in \"multicore 40%%\"",
                         text);
    if (text_same(share->name, OTHER_SHAPE))
        return error_set(err, "\"%s\" stands for the jobs of no listed shape, which get the rest",
                         OTHER_SHAPE);
    if (!parse_fraction(reader->context, text_skip_blanks(text + length), &share->fraction, err) ||
        !knobs_read(reader, KNOB_SHAPE, share->name, share, err))
        return false;
    return share->condition || error_set(err, "JOB_SHAPE_%s is not set", share->name);
}

static bool parse_shares(const struct knob_value *value, void *field, struct error *err)
{
    g_auto(GStrv) items = text_split(value->text, ",");
    g_autoptr(GHashTable) listed = text_table_create(NULL, NULL);
    GArray *shares = *(GArray **)field = g_array_new(false, true, sizeof(struct shape_share));
    g_array_set_clear_func(shares, share_clear);
    g_array_set_size(shares, g_strv_length(items));
    double sum = 0;
    for (size_t i = 0; i < shares->len; i++) {
        struct shape_share *share = &g_array_index(shares, struct shape_share, i);
        if (!parse_share(value->reader, items[i], share, err))
            return false;
        if (!g_hash_table_add(listed, share->name))
            return error_set(err, "%s is listed twice", share->name);
        sum += share->fraction;
    }
    struct shape_share rest = {.name = g_strdup(OTHER_SHAPE),
                               .fraction = 1 - sum > FRACTION_TOLERANCE ? 1 - sum : 0};
    g_array_append_val(shares, rest);
    return sum <= 1 + FRACTION_TOLERANCE ||
           error_set(err, "the shares add up to %.10g%%", sum * 100);
}

static const struct knob_type knob_shares = {"list", parse_shares, .clear = clear_array};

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

#define NEGOTIATOR(field) .section = SETTINGS_NEGOTIATOR, FIELD_OF(settings, negotiator.field)
#define GROUP(field)                                                                               \
    .section = SETTINGS_NEGOTIATOR, .scope = KNOB_GROUP, FIELD_OF(group_settings, field)

const struct knob negotiator_knobs[] = {
    {.name = "NEGOTIATOR_MODE",
     NEGOTIATOR(mode),
     CHOICES("event", "cycle"),
     .default_text = "event",
     .help = "`event` matches as soon as something changes. `cycle` matches at intervals and "
             "reuses claims, as HTCondor does."},
    {.name = "NEGOTIATOR_INTERVAL",
     NEGOTIATOR(interval_ms),
     .type = &knob_seconds,
     .default_text = "60",
     .least = 1,
     .help = "The time from one cycle to the next. In `event` mode, how often jobs that depend on "
             "the clock are tried again."},
    {.name = "NEGOTIATOR_PRE_JOB_RANK",
     NEGOTIATOR(pre_job_rank),
     .type = &knob_expression,
     .default_text = "MY.Rank",
     .may_be_empty = true,
     .help = "Orders the slots that fit a job, before the job's Rank. MY is the slot."},
    {.name = "NEGOTIATOR_POST_JOB_RANK",
     NEGOTIATOR(post_job_rank),
     .type = &knob_expression,
     .default_text = "-Cpus",
     .may_be_empty = true,
     .help = "Breaks ties in the job's Rank. The default fills the fullest machine first."},
    {.name = "NEGOTIATOR_SLOT_CONSTRAINT",
     NEGOTIATOR(slot_constraint),
     .type = &knob_expression,
     .help = "Only slots for which this is true are matched."},
    {.name = "NEGOTIATOR_RANK_PATIENCE",
     NEGOTIATOR(rank_patience_ms),
     .type = &knob_seconds,
     .default_text = "1100",
     .help = "In `event` mode, for how long a job whose turn has come may be passed over for its "
             "submitter's others that rank the free slots higher. 0 keeps jobs in order."},
    {.name = "NEGOTIATOR_STEERING",
     NEGOTIATOR(steering),
     .type = &knob_boolean,
     .default_text = "true",
     .help =
         "Whether jobs are steered to their data. If not, `data_files` is not ranked by, nor is a "
         "`Rank` that reads `Machine`, `Rack` or `RackGroup`."},
    {.name = "NEGOTIATOR_IDLE_FOR_LOCALITY",
     NEGOTIATOR(idle_for_locality),
     .type = &knob_boolean,
     .default_text = "false",
     .help = "Whether a job that asks to wait for its machine, rack or rack group does so even "
             "while a core that it could use stands idle."},
    {.name = "NEGOTIATOR_AVOID_STRANDING",
     NEGOTIATOR(avoid_stranding),
     .type = &knob_boolean,
     .default_text = "true",
     .help = "Whether, in `event` mode, a job goes where it leaves the other cores memory enough, "
             "before NEGOTIATOR_POST_JOB_RANK is asked."},
    {.name = "PARALLEL_BLOCK_ATTRIBUTE",
     NEGOTIATOR(block_attribute),
     .type = &knob_text,
     .default_text = "ParallelSchedulingGroup",
     .help = "The attribute in which all the machines of a multi-node job must agree."},
    {.name = "PARALLEL_BLOCK_SIZE",
     NEGOTIATOR(block_size),
     .type = &knob_integer,
     .default_text = "0",
     .help = "If above 0, they must also lie in one run of so many, in the order of their names."},
    {.name = "NEGOTIATOR_CONSIDER_PREEMPTION",
     NEGOTIATOR(consider_preemption),
     .type = &knob_boolean,
     .default_text = "true",
     .help = "Whether a waiting job may ever take a running one's place."},
    {.name = "ALLOW_PSLOT_PREEMPTION",
     NEGOTIATOR(allow_pslot_preemption),
     .type = &knob_boolean,
     .default_text = "false",
     .help = "Whether that goes for partitionable slots too."},
    {.name = "PREEMPTION_REQUIREMENTS",
     NEGOTIATOR(preemption_requirements),
     .type = &knob_expression,
     .default_text = "False",
     .help = "Whether the job in TARGET, being short of its share, may evict that of the claimed "
             "slot in MY."},
    {.name = "PREEMPTION_RANK",
     NEGOTIATOR(preemption_rank),
     .type = &knob_expression,
     .default_text = "(RemoteUserPrio * 1000000) - ifThenElse(isUndefined(TotalJobRuntime), 0, "
                     "TotalJobRuntime)",
     .help = "Among equally small sets of victims, the highest of this is evicted."},
    {.name = "GROUP_ACCEPT_SURPLUS",
     .section = SETTINGS_NEGOTIATOR,
     .type = &knob_boolean,
     .default_text = "false",
     .help = "Whether groups may use what others leave, unless a group says otherwise."},
    {.name = "GROUP_AUTOREGROUP",
     .section = SETTINGS_NEGOTIATOR,
     .type = &knob_boolean,
     .default_text = "false",
     .help = "Whether groups also compete with jobs that have no group, unless a group says "
             "otherwise."},
    {.name = "GROUP_NAMES",
     NEGOTIATOR(groups),
     .type = &knob_groups,
     .help = "The accounting groups. A group a.b needs its parent a in the list."},
    {.name = "GROUP_QUOTA_DYNAMIC_<group>",
     GROUP(quota),
     .type = &knob_dynamic_quota,
     .most = 1,
     .help = "The group's fraction of its parent's quota."},
    {.name = "GROUP_QUOTA_<group>",
     GROUP(quota),
     .type = &knob_static_quota,
     .help = "The group's quota in slot weight. It beats a dynamic one."},
    {.name = "GROUP_QUOTA_MIN_<group>",
     GROUP(least_quota),
     .type = &knob_bound,
     .help = "Makes the group's quota follow demand, down to this. It is a fraction if the quota "
             "is."},
    {.name = "GROUP_QUOTA_MAX_<group>",
     GROUP(most_quota),
     .type = &knob_bound,
     .help = "The same, up to this. Siblings with either bound divide the sum of their quotas."},
    {.name = "GROUP_DEMAND_HALFLIFE",
     NEGOTIATOR(demand_halflife_ms),
     .type = &knob_seconds,
     .default_text = "3600",
     .help = "The time in which past demand loses half its say in those quotas. With 0, only the "
             "present counts."},
    {.name = "GROUP_ACCEPT_SURPLUS_<group>",
     GROUP(accept_surplus),
     .type = &knob_boolean,
     .fallback = "$(GROUP_ACCEPT_SURPLUS)",
     .help = "Whether this group may use what others leave."},
    {.name = "GROUP_AUTOREGROUP_<group>",
     GROUP(autoregroup),
     .type = &knob_boolean,
     .fallback = "$(GROUP_AUTOREGROUP)",
     .help = "Whether this group also competes with jobs that have no group."},
    {.name = "GROUP_USERS_<group>",
     GROUP(users),
     .type = &knob_list,
     .help = "If set, only these users may submit to the group, and to subgroups that have no list "
             "of their own. `*` stands for any text."},
    {.name = "GROUP_PRIO_FACTOR_<group>",
     GROUP(priority_factor),
     .type = &knob_real,
     .help = "The priority factor of the group's users, in place of DEFAULT_PRIO_FACTOR."},
    {.name = "JOB_SHAPE_<name>",
     .section = SETTINGS_NEGOTIATOR,
     .scope = KNOB_SHAPE,
     FIELD_OF(shape_share, condition),
     .type = &knob_expression,
     .help = "True for the jobs of that shape, such as `RequestCpus >= 8`."},
    {.name = "GROUP_SHAPE_SHARES_<group>",
     GROUP(shapes),
     .type = &knob_shares,
     .help = "How the group's own jobs divide what they get, such as `multicore 40%, himem 10%`. "
             "Other jobs have the rest."},
    {.name = "UNGROUPED_SHAPE_SHARES",
     NEGOTIATOR(ungrouped_shapes),
     .type = &knob_shares,
     .help = "The same for the jobs that have no group."},
    {.name = "GROUP_SORT_EXPR",
     NEGOTIATOR(group_sort),
     .type = &knob_expression,
     .help = "Groups are served in ascending order of this. Unset, the one furthest below its "
             "share is next."},
    {.name = "NEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION",
     NEGOTIATOR(allow_oversubscription),
     .type = &knob_boolean,
     .default_text = "true",
     .help = "Whether static quotas may add up to more than their parent's. If not, they are "
             "scaled down."},
    {.name = "PRIORITY_HALFLIFE",
     NEGOTIATOR(priority_halflife_ms),
     .type = &knob_seconds,
     .default_text = "86400",
     .least = 0.001,
     .help = "The time in which a user's past usage loses half its weight."},
    {.name = "DEFAULT_PRIO_FACTOR",
     NEGOTIATOR(default_priority_factor),
     .type = &knob_real,
     .default_text = "1000",
     .least = 1,
     .help = "Multiplies a user's usage. Half the factor earns twice the share."},
    {.name = "<name>_LIMIT",
     NEGOTIATOR(limits),
     .type = &knob_limit,
     .scope = KNOB_EVERY,
     .help = "How much of the named concurrency limit running jobs may hold. A value that is not a "
             "number is ignored."},
    {.name = "CONCURRENCY_LIMIT_DEFAULT_<set>",
     NEGOTIATOR(limit_set_defaults),
     .type = &knob_limit,
     .scope = KNOB_EVERY,
     .help = "The size of each limit `set.name` that has none of its own."},
    {.name = "CONCURRENCY_LIMIT_DEFAULT",
     NEGOTIATOR(default_limit),
     .type = &knob_real,
     .default_text = "2308032",
     .help = "The size of any other limit."},
    {.more = job_knobs},
};
