/* From the text of a configuration to typed settings. */
#include "classad/eval.h"
#include "common/config/settings.h"

enum {
    ALL_SECTIONS = (SETTINGS_PROVISION << 1) - 1
};

static struct classad_context *context;

static struct settings *load_as(const char *subsystem, const char *text)
{
    struct error err = {0};
    OWNED(config) *config = config_from_text(text, subsystem, &err);
    struct settings *settings =
        config ? settings_create(config, ALL_SECTIONS, context, &err) : NULL;
    if (!settings)
        g_error("%s", error_text(&err));
    return settings;
}

static struct settings *load(const char *text)
{
    return load_as(NULL, text);
}

static void assert_expr(const struct classad_expr *expr, const char *text)
{
    OWNED(classad_expr) *expected = classad_parse_builtin(context, text);
    g_assert_true(expr == expected);
}

static const struct group_settings *group_at(const struct settings *settings, size_t index)
{
    g_assert_cmpuint(index, <, settings->negotiator.groups->len);
    return &g_array_index(settings->negotiator.groups, struct group_settings, index);
}

static void test_defaults(void)
{
    OWNED(settings) *settings = load("");
    assert_expr(settings->negotiator.pre_job_rank, "MY.Rank");
    assert_expr(settings->negotiator.post_job_rank, "-Cpus");
    g_assert_null(settings->negotiator.group_sort);
    g_assert_true(settings->negotiator.allow_oversubscription);
    g_assert_cmpuint(settings->negotiator.limits->len, ==, 0);
    g_assert_null(settings->slots.weight);
    assert_expr(classad_get(settings->slots.rounding, "ConsumptionMemory"),
                "quantize(RequestMemory, {128})");
    g_assert_cmpint(settings->startd.cpus, ==, settings->startd.detected_cpus);
    g_assert_cmpint(settings->startd.memory_mib, ==, settings->startd.detected_memory_mib);
    assert_expr(settings->startd.policy[POLICY_VACATE_TIME], "10 * 60");
    g_assert_cmpint(settings->submit.max_jobs, ==, 1000000);
}

static void test_numbers_are_expressions_and_empty_knobs_fall_back(void)
{
    OWNED(settings) *settings = load("PRIORITY_HALFLIFE = 18 * (60 * 60)\n"
                                     "NEGOTIATOR_INTERVAL =\n"
                                     "NEGOTIATOR_POST_JOB_RANK =\n"
                                     "NUM_CPUS = 0\n"
                                     "MEMORY = 4 * 1024\n"
                                     "RESERVED_MEMORY = 96\n"
                                     "SlotWeight = Memory\n");
    g_assert_cmpint(settings->negotiator.priority_halflife_ms, ==, 64800000);
    g_assert_cmpint(settings->negotiator.interval_ms, ==, 60000);
    g_assert_null(settings->negotiator.post_job_rank);
    g_assert_cmpint(settings->startd.cpus, ==, settings->startd.detected_cpus);
    g_assert_cmpint(settings->startd.memory_mib, ==, 4000);
    assert_expr(settings->slots.weight, "Memory");
}

static void test_rounding_is_turned_to_the_slots_point_of_view(void)
{
    OWNED(settings) *settings =
        load("MODIFY_REQUEST_EXPR_REQUESTDISK =\n"
             "MODIFY_REQUEST_EXPR_REQUESTGPUS = my.A + Target.B + size(\"MY\")\n");
    g_assert_null(classad_get(settings->slots.rounding, "ConsumptionDisk"));
    assert_expr(classad_get(settings->slots.rounding, "ConsumptionGPUs"),
                "TARGET.A + MY.B + size(\"MY\")");
}

static void test_groups(void)
{
    OWNED(settings) *settings = load("GROUP_NAMES = a.x, A, a\n"
                                     "GROUP_ACCEPT_SURPLUS = true\n"
                                     "GROUP_QUOTA_a = 40\n"
                                     "GROUP_QUOTA_DYNAMIC_a = 0.1\n"
                                     "GROUP_QUOTA_DYNAMIC_A.X = 1 / 4.0\n"
                                     "GROUP_ACCEPT_SURPLUS_a.x = no\n"
                                     "GROUP_PRIO_FACTOR_a.x = 10\n");
    g_assert_cmpuint(settings->negotiator.groups->len, ==, 2);
    const struct group_settings *parent = group_at(settings, 0);
    const struct group_settings *child = group_at(settings, 1);
    g_assert_cmpstr(parent->name, ==, "A");
    g_assert_true(!parent->dynamic && parent->quota == 40 && parent->accept_surplus);
    g_assert_true(child->dynamic && child->quota == 0.25 && !child->accept_surplus);
    g_assert_true(parent->priority_factor == 0 && child->priority_factor == 10);
}

static void test_limits(void)
{
    OWNED(settings) *settings = load_as("NEGOTIATOR", "Solver.Big_LIMIT = 12\n"
                                                      "NEGOTIATOR.Solver.Big_LIMIT = 2 * 7\n"
                                                      "CGROUP_MEMORY_LIMIT = hard\n"
                                                      "ENFORCE_LIMIT = true\n"
                                                      "CONCURRENCY_LIMIT_DEFAULT_DB = 3\n");
    g_assert_cmpuint(settings->negotiator.limits->len, ==, 1);
    const struct named_number *limit = (void *)settings->negotiator.limits->data;
    g_assert_cmpstr(limit->name, ==, "solver.big");
    g_assert_cmpfloat(limit->number, ==, 14);
    const struct named_number *set = (void *)settings->negotiator.limit_set_defaults->data;
    g_assert_cmpstr(set->name, ==, "db");
}

static void test_slots(void)
{
    OWNED(settings) *settings = load("NUM_SLOTS_TYPE_10 = 2\n"
                                     "NUM_SLOTS_TYPE_3 = 0\n"
                                     "use FEATURE : PartitionableSlot(2, cpus=8, 50%)\n"
                                     "use FEATURE : GPUs\n"
                                     "MACHINE_RESOURCE_Licences = 4\n");
    g_assert_cmpuint(settings->startd.slot_types->len, ==, 2);
    const struct slot_type_settings *types = (void *)settings->startd.slot_types->data;
    g_assert_true(types[0].number == 2 && types[0].count == 1 && types[0].partitionable);
    g_assert_cmpstr(types[0].shares.text, ==, "cpus=8, 50%");
    g_assert_cmpint(types[0].shares.origin.line, ==, 3);
    g_assert_true(types[1].number == 10 && !types[1].partitionable && !types[1].shares.text);
    g_assert_cmpuint(settings->startd.resources->len, ==, 1);
    g_assert_cmpstr(((struct named_text *)settings->startd.resources->data)->name, ==, "Licences");
}

static void test_advertised_attributes(void)
{
    OWNED(settings) *settings = load("STARTD_ATTRS = Rack, NeverSet\n"
                                     "Rack = \"a\"\n"
                                     "SLOT2_Rack = \"b\"\n"
                                     "SLOT2_STARTD_ATTRS = Fast\n"
                                     "Fast = true\n");
    g_assert_cmpuint(classad_count(settings->startd.attributes), ==, 1);
    g_assert_cmpstr(classad_string_of(settings->startd.attributes, "Rack", NULL), ==, "a");
    const GPtrArray *slots = settings->startd.slot_attributes;
    g_assert_cmpuint(slots->len, ==, 3);
    g_assert_null(slots->pdata[1]);
    g_assert_cmpstr(classad_string_of(slots->pdata[2], "Rack", NULL), ==, "b");
    g_assert_true(classad_boolean_of(slots->pdata[2], "Fast", false));
}

static void test_each_subsystem_has_its_log(void)
{
    const char *text = "LOG = /logs\n"
                       "STARTD_DEBUG = D_PID, D_FULLDEBUG\n"
                       "KEEPER_DEBUG = D_SOMETHING_NEW\n"
                       "MAX_STARTD_LOG = 1.5 Kb\n";
    OWNED(settings) *startd = load_as("STARTD", text);
    g_assert_cmpstr(startd->log.path, ==, "/logs/StartLog");
    g_assert_cmpint(startd->log.level, ==, LOG_LEVEL_DEBUG);
    g_assert_cmpint(startd->log.max_bytes, ==, 1536);
    OWNED(settings) *keeper = load_as("KEEPER", text);
    g_assert_cmpstr(keeper->log.path, ==, "/logs/KeeperLog");
    g_assert_cmpint(keeper->log.level, ==, LOG_LEVEL_INFO);
    g_assert_cmpint(keeper->log.max_bytes, ==, 10 << 20);
}

static void test_faults_name_the_knob_and_line(void)
{
    static const char *const cases[][2] = {
        {"\nNEGOTIATOR_INTERVAL = soon", "<text>:2: NEGOTIATOR_INTERVAL: \"soon\" is not a number"},
        {"GROUP_NAMES = a.b", "<text>:1: GROUP_NAMES: a.b is listed, but its parent a is not"},
        {"GROUP_NAMES = a\nGROUP_QUOTA_a = -1", "<text>:2: GROUP_QUOTA_a: -1 is less than 0"},
        {"GROUP_NAMES = a\nGROUP_QUOTA_DYNAMIC_a = 1.5",
         "<text>:2: GROUP_QUOTA_DYNAMIC_a: 1.5 is more than 1"},
        {"GROUP_AUTOREGROUP = maybe", "<text>:1: GROUP_AUTOREGROUP: \"maybe\" is not true or*"},
        {"START = (1 +", "<text>:1: START: \"(1 +\" is not an expression: *"},
        {"STARTD_ATTRS = A\nA = two words", "<text>:2: A: \"two words\" is not an expression: *"},
        {"MEMORY = 8\nRESERVED_MEMORY = 8", "<text>:2: RESERVED_MEMORY: 8 leaves nothing of 8"},
        {"ARCH =", "<text>:1: ARCH is empty"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct error err;
        g_assert_null(settings_from_text(cases[i][0], ALL_SECTIONS, context, &err));
        g_autofree char *text = error_text(&err);
        if (!g_pattern_match_simple(cases[i][1], text))
            g_error("\"%s\" is not \"%s\"", text, cases[i][1]);
    }
}

static void test_a_fault_in_another_section_is_no_obstacle(void)
{
    struct error err;
    OWNED(settings) *settings = settings_from_text("START = (", SETTINGS_SUBMIT, context, &err);
    g_assert_true(settings && !settings->startd.start);
}

static void test_the_shipped_policy(void)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GDir) directory = g_dir_open(SHIPPED_POLICY, 0, NULL);
    for (const char *name; (name = g_dir_read_name(directory));)
        if (g_str_has_suffix(name, ".conf"))
            g_string_append_printf(text, "include : %s/%s\n", SHIPPED_POLICY, name);
    OWNED(settings) *settings = load(text->str);
    g_assert_cmpuint(settings->startd.slot_types->len, ==, 1);
    g_assert_cmpuint(settings->negotiator.groups->len, ==, 10);
    for (size_t i = 0; i < settings->negotiator.groups->len; i++) {
        const struct group_settings *group = group_at(settings, i);
        g_assert_true(group->dynamic && group->quota > 0 && group->accept_surplus);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    context = classad_context_create(1);
    g_test_add_func("/settings/defaults", test_defaults);
    g_test_add_func("/settings/numbers", test_numbers_are_expressions_and_empty_knobs_fall_back);
    g_test_add_func("/settings/rounding", test_rounding_is_turned_to_the_slots_point_of_view);
    g_test_add_func("/settings/groups", test_groups);
    g_test_add_func("/settings/limits", test_limits);
    g_test_add_func("/settings/slots", test_slots);
    g_test_add_func("/settings/advertised-attributes", test_advertised_attributes);
    g_test_add_func("/settings/logs", test_each_subsystem_has_its_log);
    g_test_add_func("/settings/faults", test_faults_name_the_knob_and_line);
    g_test_add_func("/settings/sections", test_a_fault_in_another_section_is_no_obstacle);
    g_test_add_func("/settings/shipped-policy", test_the_shipped_policy);
    int status = g_test_run();
    classad_context_destroy(context);
    return status;
}
