#include "startd/core/look.h"

#include "classad/eval.h"
#include "common/slot_ad.h"

enum reading {
    READS_CLOCK = 1 << 0,
    READS_RUN_TIME = 1 << 1,
    READS_OTHER_TIMERS = 1 << 2,
    READS_MACHINE = 1 << 3,
    READS_USAGE = 1 << 4,
    READS_DISK = 1 << 5,
    READS_TIME = READS_CLOCK | READS_RUN_TIME | READS_OTHER_TIMERS | READS_MACHINE,
    READS_ALL = READS_TIME | READS_USAGE | READS_DISK,
};

static const struct {
    const char *name;
    enum reading reading;
} changing[] = {
    {"TotalJobRunTime", READS_RUN_TIME},
    {"TotalJobSuspendTime", READS_OTHER_TIMERS},
    {"TotalClaimRunTime", READS_OTHER_TIMERS},
    {"TotalClaimSuspendTime", READS_OTHER_TIMERS},
    {"MyCurrentTime", READS_MACHINE},
    {"ClockMin", READS_MACHINE},
    {"ClockDay", READS_MACHINE},
    {"LoadAvg", READS_MACHINE},
    {"TotalLoadAvg", READS_MACHINE},
    {"MemoryUsage", READS_USAGE},
    {"ResidentSetSize", READS_USAGE},
    {"ImageSize", READS_USAGE},
    {"CpusUsage", READS_USAGE},
    {"DiskUsage", READS_USAGE | READS_DISK},
};

/* By these names the expressions may refer to each other. */
static const char *const attributes[POLICY_KNOB_COUNT] = {
    [POLICY_WANT_SUSPEND] = "WANT_SUSPEND",
    [POLICY_SUSPEND] = "SUSPEND",
    [POLICY_CONTINUE] = "CONTINUE",
    [POLICY_PREEMPT] = "PREEMPT",
    [POLICY_RETIREMENT_TIME] = "MaxJobRetirementTime",
    [POLICY_WANT_HOLD] = "WANT_HOLD",
    [POLICY_HOLD_REASON] = "WANT_HOLD_REASON",
    [POLICY_HOLD_SUBCODE] = "WANT_HOLD_SUBCODE",
    [POLICY_WANT_VACATE] = "WANT_VACATE",
    [POLICY_VACATE_TIME] = "MachineMaxVacateTime",
    [POLICY_KILL] = "KILL",
};

struct view {
    struct classad *slot;
    struct classad *job;
    unsigned reads[POLICY_KNOB_COUNT];
    unsigned all_reads;
    int64_t as_of_ms;
};

void view_destroy(struct view *view)
{
    classad_release(view->slot);
    classad_release(view->job);
    g_free(view);
}

bool view_reads_usage(const struct view *view)
{
    return view && view->all_reads & READS_USAGE;
}

bool view_reads_disk(const struct view *view)
{
    return view && view->all_reads & READS_DISK;
}

static bool is_constant(const struct classad_expr *expr)
{
    const struct classad_dependencies *found = expr ? classad_expr_dependencies(expr) : NULL;
    return !found || (found->count == 0 && found->traits == 0);
}

static unsigned reading_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(changing); i++)
        if (g_ascii_strcasecmp(changing[i].name, name) == 0)
            return changing[i].reading;
    return 0;
}

static unsigned own_reads(const struct classad_dependencies *found)
{
    if (found->traits & CLASSAD_READS_ANY_NAME)
        return READS_ALL;
    unsigned reads = found->traits ? READS_CLOCK : 0;
    for (size_t i = 0; i < found->count; i++)
        reads |= reading_named(found->names[i]->text);
    return reads;
}

static void add_unseen(GQueue *unread, GHashTable *seen, const struct classad_expr *expr)
{
    if (!is_constant(expr) && g_hash_table_add(seen, (void *)expr))
        g_queue_push_tail(unread, (void *)expr);
}

/* Follows each name into both ads, since a job's attribute may read the clock too. */
static unsigned reads_of(const struct view *view, const struct classad_expr *expr)
{
    if (is_constant(expr))
        return 0;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GQueue unread = G_QUEUE_INIT;
    unsigned reads = 0;
    for (; expr; expr = g_queue_pop_head(&unread)) {
        const struct classad_dependencies *found = classad_expr_dependencies(expr);
        reads |= own_reads(found);
        for (size_t i = 0; i < found->count; i++) {
            add_unseen(&unread, seen, classad_find(view->slot, found->names[i]));
            add_unseen(&unread, seen, classad_find(view->job, found->names[i]));
        }
    }
    return reads;
}

/* A claim runs one job, so their timers are the same. */
static void show_time(struct view *view, const struct look *look, unsigned reads)
{
    view->as_of_ms = look->now_ms;
    if (reads & READS_MACHINE)
        advertisement_set_readings(view->slot, look->readings, look->now_ms);
    int64_t run_s = whole_seconds(claim_run_ms(look->claim, look->now_ms));
    int64_t suspended_s = whole_seconds(claim_suspended_ms(look->claim, look->now_ms));
    if (reads & READS_RUN_TIME)
        classad_set_integer(view->slot, "TotalJobRunTime", run_s);
    if (reads & READS_OTHER_TIMERS) {
        classad_set_integer(view->slot, "TotalClaimRunTime", run_s);
        classad_set_integer(view->slot, "TotalJobSuspendTime", suspended_s);
        classad_set_integer(view->slot, "TotalClaimSuspendTime", suspended_s);
    }
}

static struct view *view_create(const struct look *look)
{
    const struct claim *claim = look->claim;
    struct classad_expr *const *policy = look->settings->policy;
    struct slot_claim tenant = {claim->id.job, claim->job, &claim->tenancy.portion, claim->identity,
                                MIN(claim->started_ms, look->now_ms)};
    struct view *view = g_new0(struct view, 1);
    view->slot = slot_ad_claimed(slot_advertised(claim->tenancy.slot), look->kinds, &tenant);
    view->job = classad_create_on(claim->job);
    classad_set_string(view->job, "JobState",
                       claim->phase == CLAIM_SUSPENDED ? "Suspended" : "Running");
    meter_show(&claim->meter, view->slot);
    meter_show(&claim->meter, view->job);
    for (int knob = 0; knob < POLICY_KNOB_COUNT; knob++)
        if (policy[knob])
            classad_set(view->slot, attributes[knob], policy[knob]);
    for (int knob = 0; knob < POLICY_KNOB_COUNT; knob++)
        view->all_reads |= view->reads[knob] = reads_of(view, policy[knob]);
    show_time(view, look, view->all_reads);
    return view;
}

/* NULL if the expression needs none, or the claim has lost its slot. */
static struct view *view_for(const struct look *look, const struct classad_expr *expr)
{
    struct claim *claim = look->claim;
    if (is_constant(expr) || !claim->tenancy.slot)
        return NULL;
    if (!claim->view)
        claim->view = view_create(look);
    if (claim->view->as_of_ms != look->now_ms)
        show_time(claim->view, look, claim->view->all_reads);
    return claim->view;
}

struct classad_value look_at_policy(struct look *look, enum policy_knob knob)
{
    const struct classad_expr *expr = look->settings->policy[knob];
    const struct view *view = view_for(look, expr);
    int64_t now_s = whole_seconds(look->now_ms);
    if (!view)
        return classad_eval(expr, (struct classad_env){NULL, look->claim->job, now_s});
    look->fleeting |= (view->reads[knob] & READS_TIME) != 0;
    return classad_eval(expr, (struct classad_env){view->slot, view->job, now_s});
}

struct classad_value look_at_job(struct look *look, const char *attribute)
{
    const struct classad *job = look->claim->job;
    const struct classad_expr *expr = job ? classad_get(job, attribute) : NULL;
    struct view *view = view_for(look, expr);
    int64_t now_s = whole_seconds(look->now_ms);
    if (!view)
        return classad_eval(expr, (struct classad_env){job, NULL, now_s});
    unsigned reads = reads_of(view, expr);
    show_time(view, look, reads);
    look->fleeting |= (reads & READS_TIME) != 0;
    return classad_eval(expr, (struct classad_env){view->job, view->slot, now_s});
}
