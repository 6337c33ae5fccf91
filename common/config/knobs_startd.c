/* knobs_startd.c: slots, their resources, and the knobs that become attributes of an ad. */
#include <inttypes.h>

#include "common/config/evaluate.h"
#include "common/config/knobs.h"
#include "common/config/text.h"
#include "common/resources.h"

enum {
    MAX_SLOT_NUMBER = 100000
};

static void init_ad(const struct knob_reader *reader, void *field)
{
    struct classad **ad = field;
    if (!*ad)
        *ad = classad_create(reader->context);
}

static void clear_ad(void *field)
{
    g_clear_pointer((struct classad **)field, classad_release);
}

static void clear_array(void *field)
{
    g_clear_pointer((GArray **)field, g_array_unref);
}

static gboolean append_other_scope(const GMatchInfo *match, GString *out, UNUSED void *arg)
{
    g_autofree char *scope = g_match_info_fetch(match, 0);
    g_string_append(out, text_same(scope, "MY") ? "TARGET" : "MY");
    return false;
}

/* Exchanges MY and TARGET, except within strings. */
static char *with_scopes_swapped(const char *text)
{
    g_autoptr(GRegex) scopes = g_regex_new("\"(\\\\\"|[^\"])*+\"(*SKIP)(*FAIL)|\\b(MY|TARGET)\\b",
                                           G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    return g_regex_replace_eval(scopes, text, -1, 0, 0, append_other_scope, NULL, NULL);
}

/* The knob is written with the job as MY, but becomes an attribute of the slot. */
static bool parse_rounding(const struct knob_value *value, void *field, struct error *err)
{
    g_autofree char *swapped = with_scopes_swapped(value->text);
    OWNED(classad_expr) *expr =
        evaluate_parse(value->reader->context, swapped ? swapped : value->text, err);
    g_autofree char *rest = g_ascii_strdown(value->member + 1, -1);
    g_autofree char *name =
        g_strdup_printf("Consumption%c%s", g_ascii_toupper(*value->member), rest);
    classad_set(*(struct classad **)field, name, expr);
    return expr;
}

const struct knob_type knob_rounding = {"expression", parse_rounding, init_ad, clear_ad};

static bool parse_reserve(const struct knob_value *value, void *field, struct error *err)
{
    int64_t *total = field;
    int64_t reserve = 0;
    if (!knob_integer.parse(value, &reserve, err))
        return false;
    if (reserve >= *total)
        return error_set(err, "%" PRId64 " leaves nothing of %" PRId64, reserve, *total);
    *total -= reserve;
    return true;
}

const struct knob_type knob_reserve = {.name = "integer", .parse = parse_reserve};

const struct knob_type knob_slot_shares = {.name = "shares", .parse = named_text_parse};

static void slot_type_clear(void *type)
{
    named_text_clear(&((struct slot_type_settings *)type)->shares);
}

static void init_slot_types(UNUSED const struct knob_reader *reader, void *field)
{
    GArray **types = field;
    *types = g_array_new(false, false, sizeof(struct slot_type_settings));
    g_array_set_clear_func(*types, slot_type_clear);
}

static int compare_slot_types(const void *a, const void *b)
{
    const struct slot_type_settings *first = a;
    const struct slot_type_settings *second = b;
    return first->number - second->number;
}

/* 0 unless `text` is a plain number from 1 up, followed by `end`. */
static int slot_number(const char *text, char end)
{
    char *rest = NULL;
    int64_t number = *text >= '1' && *text <= '9' ? g_ascii_strtoll(text, &rest, 10) : 0;
    return rest && *rest == end && number <= MAX_SLOT_NUMBER ? (int)number : 0;
}

static bool parse_slot_count(const struct knob_value *value, void *field, struct error *err)
{
    struct slot_type_settings type = {.number = slot_number(value->member, '\0')};
    if (type.number && !knob_integer.parse(value, &type.count, err))
        return false;
    if (type.count == 0)
        return true;
    type.shares.knob = g_strconcat("SLOT_TYPE_", value->member, NULL);
    type.shares.name = g_strdup(value->member);
    type.shares.origin = value->origin;
    bool ok = knobs_read(value->reader, KNOB_SLOT_TYPE, value->member, &type, err);
    GArray *types = *(GArray **)field;
    g_array_append_val(types, type);
    g_array_sort(types, compare_slot_types);
    return ok;
}

const struct knob_type knob_slot_count = {"integer", parse_slot_count, init_slot_types,
                                          clear_array};

/* NULL on failure. */
static char **list_in(const struct knob_reader *reader, const char *knob, struct error *err)
{
    g_autofree char *text = NULL;
    return config_value(reader->config, knob, &text, err) ? text_split_list(text) : NULL;
}

static void init_resources(UNUSED const struct knob_reader *reader, void *field)
{
    GArray **resources = field;
    *resources = g_array_new(false, false, sizeof(struct named_text));
    g_array_set_clear_func(*resources, named_text_clear);
}

static bool parse_resource(const struct knob_value *value, void *field, struct error *err)
{
    if (text_same(value->member, "NAMES") || text_after(value->member, "INVENTORY_"))
        return true;
    g_auto(GStrv) chosen = list_in(value->reader, "MACHINE_RESOURCE_NAMES", err);
    if (!chosen)
        return false;
    if (!*chosen || text_is_among(value->member, (const char *const *)chosen)) {
        struct named_text resource = named_text_of(value);
        g_array_append_val(*(GArray **)field, resource);
    }
    return true;
}

const struct knob_type knob_resource = {"resource", parse_resource, init_resources, clear_array};

static bool parse_gpu_properties(const struct knob_value *value, void *field,
                                 UNUSED struct error *err)
{
    struct named_text properties = named_text_of(value);
    g_array_append_val(*(GArray **)field, properties);
    return true;
}

static const struct knob_type knob_gpu_properties = {"ad", parse_gpu_properties, init_resources,
                                                     clear_array};

/* Sets each named attribute for which a knob <prefix><name> is defined. */
static bool publish(const struct knob_reader *reader, char **names, const char *prefix,
                    struct classad *ad, struct error *err)
{
    for (; *names; names++) {
        const char *name = *names + (**names == '+');
        g_autofree char *knob = g_strconcat(prefix, name, NULL);
        g_autofree char *text = NULL;
        if (!config_value(reader->config, knob, &text, err))
            return false;
        if (!text)
            continue;
        OWNED(classad_expr) *expr = evaluate_parse(reader->context, text, err);
        if (!expr)
            return error_wrap(err, config_origin(reader->config, knob), "%s", knob);
        classad_set(ad, name, expr);
    }
    return true;
}

static bool parse_attribute_list(const struct knob_value *value, void *field, struct error *err)
{
    g_auto(GStrv) names = text_split_list(value->text);
    return publish(value->reader, names, "", *(struct classad **)field, err);
}

const struct knob_type knob_attribute_list = {"list", parse_attribute_list, init_ad, clear_ad};

static bool publish_for_slot(const struct knob_reader *reader, int number, struct classad *ad,
                             struct error *err)
{
    g_autofree char *prefix = g_strdup_printf("SLOT%d_", number);
    g_autofree char *own_list = g_strconcat(prefix, "STARTD_ATTRS", NULL);
    const char *lists[] = {"STARTD_ATTRS", "STARTD_EXPRS", own_list};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        g_auto(GStrv) names = list_in(reader, lists[i], err);
        if (!names || (lists[i] == own_list && !publish(reader, names, "", ad, err)) ||
            !publish(reader, names, prefix, ad, err))
            return false;
    }
    return true;
}

static void init_slot_ads(UNUSED const struct knob_reader *reader, void *field)
{
    *(GPtrArray **)field = classad_array_create();
}

static void clear_slot_ads(void *field)
{
    g_clear_pointer((GPtrArray **)field, g_ptr_array_unref);
}

/* The first knob that names a slot brings in all of that slot's attributes. */
static bool parse_slot_attribute(const struct knob_value *value, void *field, struct error *err)
{
    GPtrArray *ads = *(GPtrArray **)field;
    int number = slot_number(value->member, '_');
    if (number == 0)
        return true;
    g_ptr_array_set_size(ads, MAX((int)ads->len, number + 1));
    if (ads->pdata[number])
        return true;
    ads->pdata[number] = classad_create(value->reader->context);
    return publish_for_slot(value->reader, number, ads->pdata[number], err);
}

const struct knob_type knob_slot_attribute = {"expression", parse_slot_attribute, init_slot_ads,
                                              clear_slot_ads};

#define SLOTS(field) .section = SETTINGS_SLOTS, FIELD_OF(settings, slots.field)
#define STARTD(field) .section = SETTINGS_STARTD, FIELD_OF(settings, startd.field)
#define SLOT_TYPE(field)                                                                           \
    .section = SETTINGS_STARTD, .scope = KNOB_SLOT_TYPE, FIELD_OF(slot_type_settings, field)
#define POLICY(knob) STARTD(policy[knob]), .type = &knob_expression
#define MOST_AMOUNT ((double)RESOURCE_AMOUNT_LIMIT)

const struct knob startd_knobs[] = {
    {.name = "SLOT_WEIGHT",
     SLOTS(weight),
     .type = &knob_expression,
     .default_text = "Cpus",
     .alias = "SlotWeight",
     .only_if_set = true,
     .help = "What a claimed slot counts for in quotas and usage."},
    {.name = "MODIFY_REQUEST_EXPR_REQUESTCPUS",
     .section = SETTINGS_SLOTS,
     .type = &knob_expression,
     .default_text = "quantize(RequestCpus,{1})",
     .help = "The cores of a dynamic slot."},
    {.name = "MODIFY_REQUEST_EXPR_REQUESTMEMORY",
     .section = SETTINGS_SLOTS,
     .type = &knob_expression,
     .default_text = "quantize(RequestMemory,{128})",
     .help = "The memory of a dynamic slot, in MiB."},
    {.name = "MODIFY_REQUEST_EXPR_REQUESTDISK",
     .section = SETTINGS_SLOTS,
     .type = &knob_expression,
     .default_text = "quantize(RequestDisk,{Target.DiskQuantum?:1024})",
     .help = "The disk of a dynamic slot, in KiB."},
    {.name = "MODIFY_REQUEST_EXPR_REQUEST<resource>",
     SLOTS(rounding),
     .type = &knob_rounding,
     .scope = KNOB_EVERY,
     .help = "The same for any resource. Empty, the slot gets what was requested."},

    {.name = "STARTD_NAME",
     STARTD(name),
     .type = &knob_text,
     .help = "The startd's name, where one machine runs several."},
    {.name = "COUNT_HYPERTHREAD_CPUS",
     .section = SETTINGS_STARTD,
     .type = &knob_boolean,
     .default_text = "true",
     .help = "Whether each hardware thread is detected as a core."},
    {.name = "DETECTED_CPUS",
     STARTD(detected_cpus),
     .type = &knob_integer,
     .default_text =
         "$CHOICE(COUNT_HYPERTHREAD_CPUS, $(DETECTED_PHYSICAL_CPUS), $(DETECTED_CORES))",
     .help = "The cores that the machine has."},
    {.name = "DETECTED_MEMORY",
     STARTD(detected_memory_mib),
     .type = &knob_integer,
     .help = "The memory that the machine has, in MiB. Detected."},
    {.name = "NUM_CPUS",
     STARTD(cpus),
     .type = &knob_integer,
     .default_text = "$(DETECTED_CPUS_LIMIT)",
     .zero_is_unset = true,
     .least = 1,
     .most = MOST_AMOUNT,
     .help = "The cores to offer, which may be more than there are."},
    {.name = "MEMORY",
     STARTD(memory_mib),
     .type = &knob_integer,
     .fallback = "$(DETECTED_MEMORY)",
     .zero_is_unset = true,
     .least = 1,
     .most = MOST_AMOUNT,
     .help = "The memory to offer, in MiB, which may be more than there is."},
    {.name = "RESERVED_MEMORY",
     STARTD(memory_mib),
     .type = &knob_reserve,
     .default_text = "0",
     .help = "MiB taken off MEMORY for the system."},
    {.name = "DISK",
     STARTD(disk_kib),
     .type = &knob_integer,
     .most = MOST_AMOUNT,
     .help = "The scratch space to offer, in KiB. Unset, what is free in EXECUTE."},
    {.name = "RESERVED_DISK",
     STARTD(reserved_disk_mib),
     .type = &knob_integer,
     .most = MOST_AMOUNT / 1024,
     .help = "MiB of scratch space that is not offered."},
    {.name = "MACHINE_RESOURCE_NAMES",
     .section = SETTINGS_STARTD,
     .type = &knob_list,
     .help = "If set, only these custom resources are offered."},
    {.name = "MACHINE_RESOURCE_<name>",
     STARTD(resources),
     .type = &knob_resource,
     .scope = KNOB_EVERY,
     .help = "A custom resource: a quantity, or a list of identifiers."},
    {.name = "GPU_PROPERTIES",
     STARTD(common_gpu_properties),
     .type = &knob_placed_text,
     .help = "What `require_gpus` sees of every GPU, such as `[Capability = 8.0]`, over what is "
             "detected."},
    {.name = "GPU_PROPERTIES_<id>",
     STARTD(gpu_properties),
     .type = &knob_gpu_properties,
     .scope = KNOB_EVERY,
     .help = "The same for one GPU, with `_` for each `-` in its id."},
    {.name = "GPU_SPARE_CORES",
     STARTD(gpu_spare_cores),
     .type = &knob_integer,
     .default_text = "0",
     .most = 1024,
     .help = "How many neighbouring cores a job with a GPU takes as well, and leaves empty."},
    {.name = "ASSIGN_CPU_AFFINITY",
     STARTD(affinity),
     .type = &knob_placed_text,
     .help =
         "Whether each job is pinned to cores of its own. Unset, it is on a machine with GPUs."},
    {.name = "NUM_SLOTS",
     STARTD(slot_count),
     .type = &knob_integer,
     .most = 100000,
     .help = "How many equal slots there are, if no slot type is in use."},
    {.name = "NUM_SLOTS_TYPE_<n>",
     STARTD(slot_types),
     .type = &knob_slot_count,
     .scope = KNOB_EVERY,
     .most = 100000,
     .help = "How many slots of that type there are."},
    {.name = "SLOT_TYPE_<n>",
     SLOT_TYPE(shares),
     .type = &knob_slot_shares,
     .help = "What each such slot gets, such as `100%` or `cpus=8, memory=25%`."},
    {.name = "SLOT_TYPE_<n>_PARTITIONABLE",
     SLOT_TYPE(partitionable),
     .type = &knob_boolean,
     .fallback = "false",
     .help = "Whether jobs carve dynamic slots out of it."},
    {.name = "START",
     STARTD(start),
     .type = &knob_expression,
     .default_text = "True",
     .help = "Whether a slot will take the job in TARGET."},
    {.name = "RANK",
     STARTD(rank),
     .type = &knob_expression,
     .help = "How much a slot prefers the job in TARGET."},
    {.name = "STARTD_ATTRS",
     STARTD(attributes),
     .type = &knob_attribute_list,
     .help = "Knobs that every slot advertises as attributes."},
    {.name = "STARTD_EXPRS",
     STARTD(attributes),
     .type = &knob_attribute_list,
     .help = "More of the same."},
    {.name = "SLOT<n>_STARTD_ATTRS",
     .section = SETTINGS_STARTD,
     .type = &knob_list,
     .help = "Knobs that only that slot advertises."},
    {.name = "SLOT<n>_<name>",
     STARTD(slot_attributes),
     .type = &knob_slot_attribute,
     .scope = KNOB_EVERY,
     .help = "The value that one slot advertises for a listed knob."},
    {.name = "CLAIM_WORKLIFE",
     STARTD(claim_worklife_s),
     .type = &knob_integer,
     .default_text = "1200",
     .least = -1,
     .most = INT32_MAX,
     .help = "In `cycle` mode, for how many seconds a claim takes further jobs of its submitter; "
             "-1 for ever."},
    {.name = "UPDATE_INTERVAL",
     STARTD(update_interval_ms),
     .type = &knob_seconds,
     .default_text = "300",
     .least = 1,
     .help = "How often the startd measures the machine again."},
    {.name = "POLLING_INTERVAL",
     STARTD(polling_interval_ms),
     .type = &knob_seconds,
     .default_text = "5",
     .least = 0.1,
     .help = "How often a policy is evaluated that reads the clock, the load or what a job uses."},
    {.name = "STARTD_DEADLINE",
     STARTD(deadline_s),
     .type = &knob_integer,
     .zero_is_unset = true,
     .least = 1e9,
     .most = 1e11,
     .help = "The Unix time by which the startd will have evicted its jobs and left the pool."},
    {.name = "STARTD_DEADLINE_LEAD",
     STARTD(deadline_lead_ms),
     .type = &knob_seconds,
     .default_text = "60",
     .help =
         "How long before that jobs get the soft signal; at most a quarter of the startd's time."},
    {.name = "STARTD_NOCLAIM_SHUTDOWN",
     STARTD(noclaim_shutdown_ms),
     .type = &knob_seconds,
     .default_text = "0",
     .help = "After how many seconds without a job the startd leaves the pool; 0 for never."},
    {.name = "WANT_SUSPEND",
     POLICY(POLICY_WANT_SUSPEND),
     .default_text = "False",
     .help = "Whether a running job is tested with SUSPEND rather than with PREEMPT."},
    {.name = "SUSPEND",
     POLICY(POLICY_SUSPEND),
     .default_text = "False",
     .help = "Whether to suspend the job."},
    {.name = "CONTINUE",
     POLICY(POLICY_CONTINUE),
     .default_text = "True",
     .help = "Whether to continue a suspended job."},
    {.name = "PREEMPT",
     POLICY(POLICY_PREEMPT),
     .default_text = "False",
     .help = "Whether to evict the job, once it has had its retirement time."},
    {.name = "MAXJOBRETIREMENTTIME",
     POLICY(POLICY_RETIREMENT_TIME),
     .help = "How many seconds of running a job is promised. Unset, none, but draining waits "
             "for the job's end."},
    {.name = "WANT_HOLD",
     POLICY(POLICY_WANT_HOLD),
     .default_text = "False",
     .help = "Whether a job that PREEMPT evicts is held."},
    {.name = "WANT_HOLD_REASON", POLICY(POLICY_HOLD_REASON), .help = "Its HoldReason."},
    {.name = "WANT_HOLD_SUBCODE", POLICY(POLICY_HOLD_SUBCODE), .help = "Its HoldReasonSubCode."},
    {.name = "WANT_VACATE",
     POLICY(POLICY_WANT_VACATE),
     .default_text = "True",
     .help = "Whether an evicted job gets the soft signal before SIGKILL."},
    {.name = "MachineMaxVacateTime",
     POLICY(POLICY_VACATE_TIME),
     .default_text = "$(MaxVacateTime)",
     .help = "How many seconds a job has between the soft signal and SIGKILL."},
    {.name = "KILL",
     POLICY(POLICY_KILL),
     .default_text = "False",
     .help = "Whether to send SIGKILL before that time is up."},
    {.more = confinement_knobs},
};
