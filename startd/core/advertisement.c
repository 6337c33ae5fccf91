#include "startd/core/advertisement.h"

#include "classad/print.h"
#include "common/config/text.h"
#include "common/slot_ad.h"
#include "startd/core/gpu_stock.h"

enum {
    S_PER_MINUTE = 60,
    S_PER_DAY = 24 * 60 * 60,
    DAYS_PER_WEEK = 7,
    EPOCH_WEEKDAY = 4, /* 1 January 1970 was a Thursday, and Sunday is 0 */
};

#define USUAL_REQUIREMENTS "Start && (WithinResourceLimits)"

/* What an empty slot says unless the configuration says otherwise. */
static const struct {
    const char *name;
    const char *expr;
} defaults[] = {
    {"MyType", "\"Machine\""},
    {"TargetType", "\"Job\""},
    {"State", "\"Unclaimed\""},
    {"Activity", "\"Idle\""},
    {"Offline", "false"},
    {"Start", "true"},
    {"Rank", "0.0"},
    {"CurrentRank", "0.0"},
    {"SlotWeight", "Cpus"},
    {"MaxJobRetirementTime", "0"},
    {"Requirements", USUAL_REQUIREMENTS},
};

/* With the defaults, the machine's facts and the resources, what croft relies on in a slot's ad. */
static const char reserved[] =
    " AvailableGPUs MixedGPUs SpareCpuIds SpareCpus"
    " AccountingGroup ClaimWorklife ClockDay ClockMin ConcurrencyLimits DaemonStartTime"
    " DrainDeadline Draining DrainReason DSlotId DynamicSlot EnteredCurrentActivity"
    " EnteredCurrentState GlobalJobId JobId JobStart JobUniverse LoadAvg Machine"
    " MachineMaxVacateTime MachineResources MyCurrentTime Name NumDynamicSlots ParentSlotId"
    " PartitionableSlot RemoteGroup RemoteOwner RemoteUser SlotDeadline SlotID SlotType SlotTypeID"
    " StartdDeadline TotalLoadAvg TotalSlots TotalVirtualMemory VirtualMemory "
    "WithinResourceLimits ";

static void set_builtin(struct classad *ad, const char *name, const char *text)
{
    OWNED(classad_expr) *expr = classad_parse_builtin(classad_context_of(ad), text);
    classad_set(ad, name, expr);
}

static void set_if_configured(struct classad *ad, const char *name, const struct classad_expr *expr)
{
    if (expr)
        classad_set(ad, name, expr);
}

static void describe_policy(struct classad *ad, const struct settings *settings, guint slot_id)
{
    for (size_t i = 0; i < G_N_ELEMENTS(defaults); i++)
        set_builtin(ad, defaults[i].name, defaults[i].expr);
    set_if_configured(ad, "Start", settings->startd.start);
    set_if_configured(ad, "Rank", settings->startd.rank);
    set_if_configured(ad, "SlotWeight", settings->slots.weight);
    set_if_configured(ad, "MaxJobRetirementTime", settings->startd.policy[POLICY_RETIREMENT_TIME]);
    set_if_configured(ad, "MachineMaxVacateTime", settings->startd.policy[POLICY_VACATE_TIME]);
    classad_set_integer(ad, "ClaimWorklife", settings->startd.claim_worklife_s);

    classad_update(ad, settings->startd.attributes);
    const GPtrArray *by_slot = settings->startd.slot_attributes;
    if (slot_id < by_slot->len && by_slot->pdata[slot_id])
        classad_update(ad, by_slot->pdata[slot_id]);
}

static void describe_identity(struct classad *ad, const struct advertiser *advertiser,
                              const struct slot_plan *plan)
{
    g_autofree char *name = g_strdup_printf("slot%d@%s", plan->id, advertiser->startd_name);
    classad_set_string(ad, "Name", name);
    classad_set_string(ad, "Machine", advertiser->setup->machine.name);
    classad_set_integer(ad, "SlotID", plan->id);
    classad_set_integer(ad, "SlotTypeID", plan->type);
    classad_set_string(ad, "SlotType", plan->partitionable ? "Partitionable" : "Static");
    classad_set_integer(ad, "TotalSlots", advertiser->slot_count);
    classad_remove(ad, "DynamicSlot");
    classad_remove(ad, "PartitionableSlot");
    if (plan->partitionable) {
        classad_set_boolean(ad, "PartitionableSlot", true);
        classad_set_integer(ad, "NumDynamicSlots", 0);
    }

    classad_set_integer(ad, "DaemonStartTime", whole_seconds(advertiser->now_ms));
    classad_set_integer(ad, "EnteredCurrentState", whole_seconds(advertiser->now_ms));
    classad_set_integer(ad, "EnteredCurrentActivity", whole_seconds(advertiser->now_ms));
}

static void describe_ids(struct classad *ad, const struct stock *stock,
                         const struct slot_plan *plan, int kind)
{
    g_autofree char *attribute = g_strconcat("Assigned", stock_name(stock, kind), NULL);
    g_autoptr(GString) list = g_string_new(NULL);
    for (int64_t i = 0; i < plan->amount[kind]; i++)
        g_string_append_printf(list, "%s%s", i ? "," : "",
                               stock->ids[kind][plan->first_unit[kind] + i]);
    classad_set_string(ad, attribute, list->str);
}

static void describe_resource(struct classad *ad, const struct stock *stock,
                              const struct slot_plan *plan, int kind)
{
    const struct resource_kind *names = &stock->kinds->kind[kind];
    g_autofree char *total = g_strconcat("Total", names->name, NULL);
    classad_set_integer(ad, names->name, plan->amount[kind]);
    classad_set_integer(ad, names->total_slot, plan->amount[kind]);
    if (kind == RESOURCE_CPUS) /* a real in HTCondor, and policies divide by it */
        classad_set_real(ad, total, (double)stock->total[kind]);
    else
        classad_set_integer(ad, total, stock->total[kind]);
    if (stock->ids[kind] && plan->amount[kind] > 0)
        describe_ids(ad, stock, plan, kind);
}

static void describe_resources(struct classad *ad, const struct stock *stock,
                               const struct slot_plan *plan)
{
    g_autoptr(GString) list = g_string_new("Cpus Memory Disk Swap");
    g_autoptr(GString) limits = g_string_new("MY.Cpus > 0");
    for (int kind = 0; kind < RESOURCE_KIND_LIMIT; kind++) {
        if (!stock->has[kind])
            continue;
        const struct resource_kind *names = &stock->kinds->kind[kind];
        describe_resource(ad, stock, plan, kind);
        g_string_append_printf(limits, " && (TARGET.%s =?= undefined || TARGET.%s <= MY.'%s')",
                               names->request, names->request, names->name);
        if (stock_is_extra(kind))
            g_string_append_printf(list, " %s", names->name);
    }
    classad_set_string(ad, "MachineResources", list->str);
    set_builtin(ad, "WithinResourceLimits", limits->str);
    classad_set_integer(ad, "VirtualMemory", plan->amount[STOCK_SWAP]);
    classad_set_integer(ad, "TotalVirtualMemory", stock->total[STOCK_SWAP]);
}

/* As a part of the Requirements it counts wherever they do: in holds, and in `croft why`. */
static void describe_deadline(struct classad *ad, const struct advertiser *advertiser)
{
    g_autoptr(GString) text = g_string_new("(");
    classad_print(text, classad_get(ad, "Requirements"), CLASSAD_STYLE_EXACT);
    g_string_append(text, ") && time() + (TARGET." SHAPE_DURATION_ATTRIBUTE
                          " ?: 0) < MY." SLOT_DEADLINE_ATTRIBUTE);
    set_builtin(ad, "Requirements", text->str);
    classad_set_integer(ad, SLOT_DEADLINE_ATTRIBUTE, whole_seconds(advertiser->deadline_ms));
    classad_set_integer(ad, SLOT_GONE_ATTRIBUTE, advertiser->setup->settings->startd.deadline_s);
}

/* The negotiator then counts them as taken. */
static void describe_spare_cores(struct classad *ad, int64_t count)
{
    const struct classad_expr *rounding = classad_get(ad, "ConsumptionCpus");
    g_autoptr(GString) text = g_string_new(rounding ? "(" : "(RequestCpus");
    if (rounding)
        classad_print(text, rounding, CLASSAD_STYLE_EXACT);
    g_string_append_printf(text, ") + ifThenElse((RequestGPUs ?: 0) > 0, %d, 0)", (int)count);
    set_builtin(ad, "ConsumptionCpus", text->str);
}

struct classad *advertisement_describe(const struct advertiser *advertiser,
                                       const struct slot_plan *plan)
{
    const struct settings *settings = advertiser->setup->settings;
    struct classad *ad = classad_create_on(advertiser->setup->machine.facts);
    if (plan->partitionable)
        classad_update(ad, settings->slots.rounding);
    describe_policy(ad, settings, plan->id);
    describe_identity(ad, advertiser, plan);
    describe_resources(ad, advertiser->stock, plan);
    gpu_stock_describe(advertiser->stock, plan, ad);
    if (plan->partitionable && plan->amount[RESOURCE_GPUS] > 0 &&
        settings->startd.gpu_spare_cores > 0)
        describe_spare_cores(ad, settings->startd.gpu_spare_cores);
    if (advertiser->deadline_ms != NEVER)
        describe_deadline(ad, advertiser);
    return ad;
}

void advertisement_set_readings(struct classad *ad, const struct machine_readings *readings,
                                int64_t now_ms)
{
    int64_t local_s = whole_seconds(now_ms) + readings->utc_offset_s;
    classad_set_integer(ad, "MyCurrentTime", whole_seconds(now_ms));
    classad_set_integer(ad, "ClockMin", local_s % S_PER_DAY / S_PER_MINUTE);
    classad_set_integer(ad, "ClockDay", (local_s / S_PER_DAY + EPOCH_WEEKDAY) % DAYS_PER_WEEK);
    classad_set_real(ad, "LoadAvg", readings->load_average);
    classad_set_real(ad, "TotalLoadAvg", readings->load_average);
}

struct classad *advertisement_update(struct classad *description,
                                     const struct machine_readings *readings, bool offline,
                                     int64_t now_ms)
{
    struct classad *ad = classad_create_on(description);
    advertisement_set_readings(ad, readings, now_ms);
    if (offline) {
        classad_set_boolean(ad, "Offline", true);
        classad_set_boolean(ad, "Requirements", false);
    }
    return ad;
}

static bool is_of_resource(const struct resource_kinds *kinds, const char *name)
{
    static const char *const prefixes[] = {"", "Total", "TotalSlot", "Assigned", "Consumption"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        const char *rest = text_after(name, prefixes[i]);
        for (int kind = 0; rest && kind < kinds->count; kind++)
            if (text_same(rest, kinds->kind[kind].name))
                return true;
    }
    return false;
}

bool advertisement_reserves(const struct classad *description, const struct resource_kinds *kinds,
                            const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(defaults); i++)
        if (text_same(name, defaults[i].name))
            return true;
    g_autofree char *word = g_strconcat(" ", name, " ", NULL);
    return strcasestr(reserved, word) || is_of_resource(kinds, name) ||
           classad_get(classad_base(description), name);
}

bool advertisement_takes_any_job(const struct classad *ad)
{
    OWNED(classad_expr) *usual = classad_parse_builtin(classad_context_of(ad), USUAL_REQUIREMENTS);
    const struct classad_value *start = classad_expr_literal(classad_get(ad, "Start"));
    return start && classad_is_true(*start) && classad_get(ad, "Requirements") == usual;
}
