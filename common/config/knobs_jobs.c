/* knobs_jobs.c: the site's say in which jobs the queue takes, and in what becomes of them. */
#include "common/config/knobs.h"
#include "common/config/text.h"
#include "common/config/transform.h"

#define PERIODIC_PREFIX "SYSTEM_PERIODIC_"
#define NAMES_SUFFIX "_NAMES"

typedef bool member_reader(const struct knob_reader *reader, const char *knob, void *field,
                           struct error *err);

/* Reads X_<name> for each name that X_NAMES lists. Files add to the list without knowing of each
 * other, so a name may come twice; and one may cancel another's rule by setting it to nothing. */
static bool read_named(const struct knob_value *value, member_reader *read, void *field,
                       struct error *err)
{
    int family_length = (int)(strlen(value->name) - strlen(NAMES_SUFFIX));
    g_auto(GStrv) names = text_split_list(value->text);
    g_autoptr(GHashTable) seen = text_table_create(NULL, NULL);
    for (char **name = names; *name; name++) {
        g_autofree char *knob = g_strdup_printf("%.*s_%s", family_length, value->name, *name);
        if (text_same(knob, value->name) || !config_origin(value->reader->config, knob).file)
            return error_set(err, "it lists %.200s, but there is no such rule as %.200s", *name,
                             knob);
        if (g_hash_table_add(seen, *name) && !read(value->reader, knob, field, err))
            return false;
    }
    return true;
}

static void rule_clear(void *element)
{
    struct site_rule *rule = element;
    g_free(rule->knob);
    classad_expr_release(rule->condition);
    classad_expr_release(rule->reason);
    classad_expr_release(rule->subcode);
}

static void init_rules(UNUSED const struct knob_reader *reader, void *field)
{
    GArray **rules = field;
    if (*rules)
        return;
    *rules = g_array_new(false, false, sizeof(struct site_rule));
    g_array_set_clear_func(*rules, rule_clear);
}

static void clear_rules(void *field)
{
    g_clear_pointer((GArray **)field, g_array_unref);
}

static bool read_rule(const struct knob_reader *reader, const char *knob, void *field,
                      struct error *err)
{
    const char *policy = text_after(knob, PERIODIC_PREFIX);
    const char *member = policy ? policy : text_after(knob, "SUBMIT_REQUIREMENT_");
    struct site_rule rule = {.knob = g_strdup(knob)};
    bool ok = knobs_read(reader, policy ? KNOB_PERIODIC : KNOB_REQUIREMENT, member, &rule, err);
    if (rule.condition)
        g_array_append_val(*(GArray **)field, rule);
    else
        rule_clear(&rule);
    return ok;
}

static bool parse_named_rules(const struct knob_value *value, void *field, struct error *err)
{
    return read_named(value, read_rule, field, err);
}

static bool parse_nameless_rule(const struct knob_value *value, void *field, struct error *err)
{
    return read_rule(value->reader, value->name, field, err);
}

static const struct knob_type knob_rules = {"list", parse_named_rules, init_rules, clear_rules};
static const struct knob_type knob_rule = {"expression", parse_nameless_rule, init_rules,
                                           clear_rules};

static void init_transforms(UNUSED const struct knob_reader *reader, void *field)
{
    *(GPtrArray **)field = g_ptr_array_new_with_free_func((GDestroyNotify)transform_destroy);
}

static void clear_transforms(void *field)
{
    g_clear_pointer((GPtrArray **)field, g_ptr_array_unref);
}

static bool read_transform(const struct knob_reader *reader, const char *knob, void *field,
                           struct error *err)
{
    struct transform *transform = transform_read(reader->config, knob, reader->context, err);
    if (transform)
        g_ptr_array_add(*(GPtrArray **)field, transform);
    return transform;
}

static bool parse_transforms(const struct knob_value *value, void *field, struct error *err)
{
    return read_named(value, read_transform, field, err);
}

static const struct knob_type knob_transforms = {"list", parse_transforms, init_transforms,
                                                 clear_transforms};
static const struct knob_type knob_transform = {.name = "transform"};

#define JOBS(field) .section = SETTINGS_NEGOTIATOR, FIELD_OF(settings, negotiator.jobs.field)
#define QUARANTINE(field)                                                                          \
    .section = SETTINGS_NEGOTIATOR, FIELD_OF(settings, negotiator.quarantine.field)
#define RULE(kind, field)                                                                          \
    .section = SETTINGS_NEGOTIATOR, .scope = (kind), FIELD_OF(site_rule, field)

const struct knob job_knobs[] = {
    {.name = "MAX_JOBS_PER_SUBMISSION",
     JOBS(max_per_submission),
     .type = &knob_integer,
     .default_text = "1000000",
     .least = 1,
     .most = INT32_MAX,
     .help = "The most jobs that the queue takes in one submission."},
    {.name = "MAX_JOBS_PER_OWNER",
     JOBS(max_per_owner),
     .type = &knob_integer,
     .default_text = "2000000",
     .help = "The most that one user may have in the queue."},
    {.name = "MAX_JOBS_SUBMITTED",
     JOBS(max_submitted),
     .type = &knob_integer,
     .default_text = "2147483647",
     .help = "The most that the queue holds."},
    {.name = "MAX_JOBS_RUNNING",
     JOBS(max_running),
     .type = &knob_integer,
     .fallback = "-1",
     .least = -1,
     .help = "The most that run at once in the whole pool; -1 for no limit."},
    {.name = "MAX_EVALUATION_STEPS",
     JOBS(max_steps),
     .type = &knob_integer,
     .fallback = "20000000",
     .least = 100000,
     .help = "The most work on one job's Requirements, or its Rank, over all the slots. Past it "
             "the job is held."},
    {.name = "PERIODIC_EXPR_INTERVAL",
     JOBS(periodic_interval_ms),
     .type = &knob_seconds,
     .default_text = "60",
     .help = "Between looks at a periodic policy that reads the clock. 0 turns all periodic "
             "policies off."},
    {.name = "SYSTEM_PERIODIC_HOLD_NAMES",
     JOBS(periodic[PERIODIC_HOLD]),
     .type = &knob_rules,
     .help = "Policies that hold jobs, each in a `SYSTEM_PERIODIC_HOLD_<name>`."},
    {.name = "SYSTEM_PERIODIC_HOLD",
     JOBS(periodic[PERIODIC_HOLD]),
     .type = &knob_rule,
     .help = "One more, which comes after those."},
    {.name = "SYSTEM_PERIODIC_RELEASE_NAMES",
     JOBS(periodic[PERIODIC_RELEASE]),
     .type = &knob_rules,
     .help = "The same for releasing them."},
    {.name = "SYSTEM_PERIODIC_RELEASE",
     JOBS(periodic[PERIODIC_RELEASE]),
     .type = &knob_rule,
     .help = "One more."},
    {.name = "SYSTEM_PERIODIC_REMOVE_NAMES",
     JOBS(periodic[PERIODIC_REMOVE]),
     .type = &knob_rules,
     .help = "The same for removing them."},
    {.name = "SYSTEM_PERIODIC_REMOVE",
     JOBS(periodic[PERIODIC_REMOVE]),
     .type = &knob_rule,
     .help = "One more."},
    {.name = PERIODIC_PREFIX "<policy>",
     RULE(KNOB_PERIODIC, condition),
     .type = &knob_expression,
     .help = "When a policy such as `HOLD` or `REMOVE_Stale` acts on a job."},
    {.name = PERIODIC_PREFIX "<policy>_REASON",
     RULE(KNOB_PERIODIC, reason),
     .type = &knob_expression,
     .help = "The string that it gives as its reason."},
    {.name = PERIODIC_PREFIX "<policy>_SUBCODE",
     RULE(KNOB_PERIODIC, subcode),
     .type = &knob_expression,
     .help = "The HoldReasonSubCode of its holds."},
    {.name = "APPEND_REQUIREMENTS",
     JOBS(more_requirements),
     .type = &knob_expression,
     .help = "Joined with && to Requirements that arrive without it."},
    {.name = "DEFAULT_RANK",
     JOBS(default_rank),
     .type = &knob_expression,
     .help = "Rank for a job that arrives with none."},
    {.name = "APPEND_RANK",
     JOBS(more_rank),
     .type = &knob_expression,
     .help = "Added to a Rank that arrives without it."},
    {.name = "IMMUTABLE_JOB_ATTRS",
     JOBS(immutable),
     .type = &knob_list,
     .help = "Attributes that nobody may edit once a job is queued."},
    {.name = "PROTECTED_JOB_ATTRS",
     JOBS(protected),
     .type = &knob_list,
     .help = "Attributes that only an administrator may edit."},
    {.name = "JOB_TRANSFORM_NAMES",
     JOBS(transforms),
     .type = &knob_transforms,
     .help = "The transforms that every job goes through as it is submitted, in order."},
    {.name = "JOB_TRANSFORM_<name>",
     .section = SETTINGS_NEGOTIATOR,
     .scope = KNOB_UNEXPANDED,
     .type = &knob_transform,
     .help = "Statements that change the job's ad."},
    {.name = "SUBMIT_REQUIREMENT_NAMES",
     JOBS(requirements),
     .type = &knob_rules,
     .help = "The tests that it must then pass, in order."},
    {.name = "SUBMIT_REQUIREMENT_<name>",
     RULE(KNOB_REQUIREMENT, condition),
     .type = &knob_expression,
     .help = "Unless this is true of a job, the whole submission is refused."},
    {.name = "SUBMIT_REQUIREMENT_<name>_REASON",
     RULE(KNOB_REQUIREMENT, reason),
     .type = &knob_expression,
     .help = "The string that the user is then shown."},
    {.name = "SUBMIT_REQUIREMENT_<name>_IS_WARNING",
     RULE(KNOB_REQUIREMENT, is_warning),
     .type = &knob_boolean,
     .fallback = "false",
     .help = "Whether the jobs are queued all the same."},
    {.name = "QUARANTINE_FAILURES",
     QUARANTINE(failures),
     .type = &knob_integer,
     .fallback = "5",
     .help = "After how many quick failures in a row a machine is closed to a user whose jobs do "
             "well elsewhere; 0 for never."},
    {.name = "QUARANTINE_QUICK_FAILURE_TIME",
     QUARANTINE(quick_ms),
     .type = &knob_seconds,
     .fallback = "60",
     .help = "A job that runs longer is to the machine's credit, however it ends."},
    {.name = "QUARANTINE_TIME",
     QUARANTINE(duration_ms),
     .type = &knob_seconds,
     .fallback = "300",
     .least = 1,
     .help = "Until it is tried again. This doubles with each relapse, up to 16 times."},
    {.more = storage_knobs},
};
