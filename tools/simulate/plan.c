#include "tools/simulate/plan.h"

#include "common/config/text.h"
#include "common/instant.h"
#include "tools/simulator/inputs/notation.h"

enum {
    MOST_VARIANTS = 64,
    DAY_S = 86400,
};

static const char *const workload_options[] = {
    [WORKLOAD_FEEDER] = "feeder",
    [WORKLOAD_HISTORY] = "history",
    [WORKLOAD_SWF] = "swf",
};

static bool read_inputs(struct plan *plan, const struct arguments *arguments)
{
    size_t workloads = 0;
    for (size_t kind = 0; kind < G_N_ELEMENTS(workload_options); kind++) {
        workloads += arguments_values(arguments, workload_options[kind])->len;
        if (arguments_has(arguments, workload_options[kind])) {
            plan->workload_kind = kind;
            plan->workload_path = arguments_value(arguments, workload_options[kind]);
        }
    }
    if (workloads == 0 && plan->task_paths) {
        workloads++;
        plan->workload_kind = WORKLOAD_NONE;
        plan->workload_path = plan->task_paths->pdata[0];
    }
    plan->machines_path = arguments_value(arguments, "machines");
    plan->data_path = arguments_value(arguments, "data");
    if (arguments_operands(arguments)->len > 0)
        usage_error(arguments, "unexpected argument \"%s\"",
                    (char *)arguments_operands(arguments)->pdata[0]);
    else if (arguments_values(arguments, "machines")->len != 1)
        usage_error(arguments, "--machines is needed, once");
    else if (arguments_values(arguments, "data")->len > 1)
        usage_error(arguments, "--data can be given only once");
    else if (workloads != 1)
        usage_error(arguments, "exactly one of --feeder, --history and --swf is needed");
    else
        return true;
    return false;
}

static bool read_duration(struct plan *plan, const struct arguments *arguments)
{
    const char *text = arguments_value(arguments, "duration");
    int64_t duration_s = plan->workload_kind == WORKLOAD_FEEDER ? DAY_S : 0;
    struct error err;
    bool valid = !text || (notation_seconds(text, &duration_s, &err) &&
                           (duration_s > 0 || error_set(&err, "it must be at least a second")));
    if (!valid)
        usage_error(arguments, "--duration: %s", err.cause);
    plan->duration_ms = duration_s * MS_PER_S;
    return valid;
}

/* The knob's name, which the caller frees; NULL, having said so, unless it is KNOB=VALUE. */
static char *knob_in(const struct arguments *arguments, const char *option, const char *assignment)
{
    size_t length = strcspn(assignment, "=");
    g_autofree char *name = text_trimmed(assignment, length);
    if (assignment[length] && text_is_name(name))
        return g_steal_pointer(&name);
    usage_error(arguments, "--%s: \"%s\" does not start with KNOB=", option, assignment);
    return NULL;
}

static void variant_destroy(void *pointer)
{
    struct variant *variant = pointer;
    g_free(variant->label);
    g_free(variant->trace_path);
    g_ptr_array_unref(variant->overrides);
    g_free(variant);
}

static struct variant *add_variant(struct plan *plan, char *label, const char *config_path,
                                   const GPtrArray *overrides)
{
    struct variant *variant = g_new0(struct variant, 1);
    variant->label = label;
    variant->config_path = config_path;
    variant->overrides = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < overrides->len; i++)
        g_ptr_array_add(variant->overrides, g_strdup(overrides->pdata[i]));
    g_ptr_array_add(plan->variants, variant);
    return variant;
}

static bool read_configs(struct plan *plan, const struct arguments *arguments)
{
    const GPtrArray *paths = arguments_values(arguments, "config");
    const GPtrArray *overrides = arguments_values(arguments, "set");
    for (size_t i = 0; i < overrides->len; i++) {
        g_autofree char *knob = knob_in(arguments, "set", overrides->pdata[i]);
        if (!knob)
            return false;
    }
    if (paths->len <= 1)
        add_variant(plan, g_strdup(""), arguments_value(arguments, "config"), overrides);
    for (size_t i = 0; paths->len > 1 && i < paths->len; i++)
        add_variant(plan, g_strdup(paths->pdata[i]), paths->pdata[i], overrides);
    return true;
}

/* Each variant so far becomes one for each value. */
static void multiply(struct plan *plan, const char *knob, char **values)
{
    g_autoptr(GPtrArray) parents = plan->variants;
    plan->variants = g_ptr_array_new_with_free_func(variant_destroy);
    for (size_t i = 0; i < parents->len; i++) {
        const struct variant *parent = parents->pdata[i];
        for (char **value = values; *value; value++) {
            char *assignment = g_strconcat(knob, "=", *value, NULL);
            char *label = g_strconcat(parent->label, *parent->label ? ", " : "", assignment, NULL);
            struct variant *child =
                add_variant(plan, label, parent->config_path, parent->overrides);
            g_ptr_array_add(child->overrides, assignment);
        }
    }
}

static bool read_variations(struct plan *plan, const struct arguments *arguments)
{
    const GPtrArray *variations = arguments_values(arguments, "vary");
    for (size_t i = 0; i < variations->len && plan->variants->len <= MOST_VARIANTS; i++) {
        const char *variation = variations->pdata[i];
        g_autofree char *knob = knob_in(arguments, "vary", variation);
        if (!knob)
            return false;
        g_auto(GStrv) values = text_split_arguments(strchr(variation, '=') + 1, MOST_VARIANTS + 1);
        multiply(plan, knob, values);
    }
    if (plan->variants->len <= MOST_VARIANTS)
        return true;
    usage_error(arguments, "that makes more than %d variants", MOST_VARIANTS);
    return false;
}

/* Several variants write day.csv as day.1.csv, day.2.csv and so on. */
static void name_traces(const struct plan *plan, const char *path)
{
    int stem = (int)(strlen(path) - (g_str_has_suffix(path, ".csv") ? strlen(".csv") : 0));
    for (size_t i = 0; i < plan->variants->len; i++) {
        struct variant *variant = plan->variants->pdata[i];
        variant->trace_path = plan->variants->len == 1
                                  ? g_strdup(path)
                                  : g_strdup_printf("%.*s.%zu%s", stem, path, i + 1, path + stem);
    }
}

static struct plan *outline(const struct arguments *arguments, const GPtrArray *task_paths)
{
    OWNED(plan) *plan = g_new0(struct plan, 1);
    plan->variants = g_ptr_array_new_with_free_func(variant_destroy);
    int64_t seed = 1;
    plan->task_paths = task_paths && task_paths->len > 0 ? task_paths : NULL;
    if (!read_inputs(plan, arguments) || !read_duration(plan, arguments) ||
        !arguments_integer(arguments, "seed", 0, UINT32_MAX, &seed))
        return NULL;
    plan->seed = (uint32_t)seed;
    return g_steal_pointer(&plan);
}

struct plan *plan_create_single(const struct arguments *arguments)
{
    struct plan *plan = outline(arguments, NULL);
    g_autoptr(GPtrArray) no_overrides = g_ptr_array_new();
    if (plan)
        add_variant(plan, g_strdup(""), arguments_value(arguments, "config"), no_overrides);
    return plan;
}

struct plan *plan_create(const struct arguments *arguments)
{
    OWNED(plan) *plan = outline(arguments, arguments_values(arguments, "task"));
    if (!plan || !read_configs(plan, arguments) || !read_variations(plan, arguments))
        return NULL;
    plan->report_path = arguments_value(arguments, "report");
    plan->unsteered = arguments_has(arguments, "unsteered");
    if (arguments_has(arguments, "trace"))
        name_traces(plan, arguments_value(arguments, "trace"));
    return g_steal_pointer(&plan);
}

void plan_destroy(struct plan *plan)
{
    if (plan)
        g_ptr_array_unref(plan->variants);
    g_free(plan);
}
