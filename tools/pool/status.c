/* status.c: `croft status`, the pool's slots.
 *
 * Occupancy is counted in cores. A partitionable slot's ad holds what is left of it, so a
 * machine's slots add up to the machine. Idle cores that a hold keeps back count as Held. */
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "classad/eval.h"
#include "common/config/text.h"
#include "tools/pool/cells.h"
#include "tools/pool/listing.h"
#include "tools/pool/status_locality.h"

static const char *const states[] = {"Owner", "Claimed", "Unclaimed", "Preempting", "Drained"};

/* Of a machine, a platform or the pool. */
struct tally {
    char *platform;
    int64_t claimed_slots;
    double cores, free_cores, held_cores, gpus, memory_mib, free_memory_mib;
    double cores_in[G_N_ELEMENTS(states)];
};

/* One that holds room, or whose machine is draining or in quarantine. */
struct kept_slot {
    char *name;
    const char *how;
    double idle_cores, wanted_cores;
    int64_t deadline_s; /* or 0 */
    char *purpose;
};

struct view {
    struct table *slots; /* or NULL */
    GArray *kept;        /* struct kept_slot; NULL if only the totals are shown */
    GTree *machines;     /* names to tallies; empty unless compact */
    bool compact;
    GTree *platforms;
    struct tally pool;
};

static void tally_destroy(void *tally)
{
    g_free(((struct tally *)tally)->platform);
    g_free(tally);
}

static GTree *tallies_create(void)
{
    return g_tree_new_full(text_compare_keys, NULL, g_free, tally_destroy);
}

static struct tally *tally_named(GTree *tallies, const char *name, const char *platform)
{
    struct tally *tally = g_tree_lookup(tallies, name);
    if (!tally) {
        tally = g_new(struct tally, 1);
        *tally = (struct tally){.platform = g_strdup(platform)};
        g_tree_insert(tallies, g_strdup(name), tally);
    }
    return tally;
}

/* Of what a hold has gathered so far. */
static double held_of(const struct classad *slot, const char *kind, const char *wanted)
{
    return MIN(classad_real_of(slot, kind, 0), classad_real_of(slot, wanted, 0));
}

static void tally_add(struct tally *tally, const struct classad *slot)
{
    double cores = classad_real_of(slot, "Cpus", 0);
    double memory_mib = classad_real_of(slot, "Memory", 0);
    tally->cores += cores;
    tally->memory_mib += memory_mib;
    tally->gpus += classad_real_of(slot, "GPUs", 0);

    double held_cores = held_of(slot, "Cpus", "HeldCpus");
    tally->held_cores += held_cores;
    cores -= held_cores;
    memory_mib -= held_of(slot, "Memory", "HeldMemory");

    const char *state = classad_string_of(slot, "State", "");
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++)
        tally->cores_in[i] += g_str_equal(state, states[i]) ? cores : 0;
    tally->claimed_slots += g_str_equal(state, "Claimed");
    if (g_str_equal(state, "Unclaimed")) {
        tally->free_cores += cores;
        tally->free_memory_mib += memory_mib;
    }
}

static enum colour colour_of_state(const char *state)
{
    if (g_str_equal(state, "Claimed"))
        return COLOUR_CYAN;
    return g_str_equal(state, "Unclaimed") ? COLOUR_GREEN : COLOUR_YELLOW;
}

static void add_slot_row(struct table *table, const struct classad *slot)
{
    cell_string(table, slot, "Name");
    cell_string(table, slot, "OpSys");
    cell_string(table, slot, "Arch");
    table_colour(table, colour_of_state(classad_string_of(slot, "State", "")));
    cell_string(table, slot, "State");
    cell_string(table, slot, "Activity");
    cell_integer(table, slot, "Cpus");
    cell_integer(table, slot, "Memory");
    int64_t since_s = classad_integer_of(slot, "EnteredCurrentActivity", 0);
    cell_duration(table, since_s > 0 ? time(NULL) - since_s : 0);
}

static void kept_slot_clear(void *element)
{
    struct kept_slot *slot = element;
    g_free(slot->name);
    g_free(slot->purpose);
}

static void add_if_kept(GArray *all, const struct classad *slot)
{
    struct kept_slot kept = {.deadline_s = classad_integer_of(slot, "DrainDeadline", 0)};
    if (classad_get(slot, "HeldCpus")) {
        kept.how = "Held";
        kept.idle_cores = held_of(slot, "Cpus", "HeldCpus");
        kept.wanted_cores = classad_real_of(slot, "HeldCpus", 0);
        kept.purpose = g_strdup(classad_string_of(slot, "HeldFor", ""));
    } else if (classad_get(slot, "Draining") && !classad_get(slot, "DynamicSlot")) {
        kept.idle_cores = classad_get(slot, "JobId") ? 0 : classad_real_of(slot, "Cpus", 0);
        kept.wanted_cores = classad_real_of(slot, "TotalSlotCpus", 0);
        kept.how = kept.idle_cores < kept.wanted_cores ? "Draining" : "Drained";
        kept.purpose = g_strdup(classad_string_of(slot, "DrainReason", ""));
    } else if (classad_get(slot, "QuarantineEnd") && !classad_get(slot, "JobId")) {
        kept.how = "Quarantined";
        kept.idle_cores = classad_real_of(slot, "Cpus", 0);
        kept.wanted_cores = classad_real_of(slot, "TotalSlotCpus", 0);
        kept.deadline_s = classad_integer_of(slot, "QuarantineEnd", 0);
        kept.purpose = g_strdup(classad_string_of(slot, "QuarantineReason", ""));
    } else {
        return;
    }
    kept.name = g_strdup(classad_string_of(slot, "Name", ""));
    g_array_append_val(all, kept);
}

static void add_slot(void *arg, const struct classad *slot)
{
    struct view *view = arg;
    g_autofree char *arch = g_strdup(classad_string_of(slot, "Arch", "?"));
    g_autofree char *platform = g_strconcat(arch, "/", classad_string_of(slot, "OpSys", "?"), NULL);
    tally_add(&view->pool, slot);
    tally_add(tally_named(view->platforms, platform, platform), slot);
    if (view->compact)
        tally_add(tally_named(view->machines, classad_string_of(slot, "Machine", "?"), platform),
                  slot);
    if (view->slots)
        add_slot_row(view->slots, slot);
    if (view->kept)
        add_if_kept(view->kept, slot);
}

static void print_kept(const GArray *slots)
{
    OWNED(table) *table = table_create("Name Room >IdleCpus >Of Deadline For", " ");
    for (guint i = 0; i < slots->len; i++) {
        const struct kept_slot *slot = &g_array_index(slots, struct kept_slot, i);
        table_add(table, "%s", slot->name);
        table_add(table, "%s", slot->how);
        table_add(table, "%.10g", slot->idle_cores);
        table_add(table, "%.10g", slot->wanted_cores);
        cell_date(table, slot->deadline_s);
        table_add(table, "%s", slot->purpose);
    }
    table_flush(table);
    putchar('\n');
}

static gboolean add_machine_row(void *name, void *value, void *table)
{
    const struct tally *machine = value;
    table_add(table, "%s", (const char *)name);
    table_add(table, "%s", machine->platform);
    table_add(table, "%" PRId64, machine->claimed_slots);
    table_add(table, "%.10g", machine->cores);
    table_add(table, "%.10g", machine->gpus);
    table_add(table, "%.2f", machine->memory_mib / 1024);
    table_add(table, "%.10g", machine->free_cores);
    table_add(table, "%.2f", machine->free_memory_mib / 1024);
    return false;
}

static void print_machines(GTree *machines)
{
    OWNED(table) *table =
        table_create("Machine Platform >Slots >Cpus >Gpus >TotalGb >FreCpu >FreeGb", " ");
    g_tree_foreach(machines, add_machine_row, table);
    table_flush(table);
}

static gboolean add_cores_row(void *name, void *value, void *table)
{
    const struct tally *tally = value;
    table_add(table, "%s", (const char *)name);
    table_add(table, "%.10g", tally->cores);
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++)
        table_add(table, "%.10g", tally->cores_in[i]);
    table_add(table, "%.10g", tally->held_cores);
    return false;
}

static void print_cores(struct view *view)
{
    char pool_name[] = "Total";
    OWNED(table) *table = table_create("Cores >Total", " ");
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++)
        table_add_column(table, states[i], true);
    table_add_column(table, "Held", true);
    g_tree_foreach(view->platforms, add_cores_row, table);
    add_cores_row(pool_name, &view->pool, table);
    table_flush(table);
}

static void print_view(void *arg)
{
    struct view *view = arg;
    if (view->slots)
        table_flush(view->slots);
    if (view->compact)
        print_machines(view->machines);
    if (view->slots || view->compact)
        putchar('\n');
    if (view->kept && view->kept->len > 0)
        print_kept(view->kept);
    print_cores(view);
}

static void summarize(void *arg, struct classad *totals)
{
    const struct tally *pool = &((const struct view *)arg)->pool;
    classad_set_real(totals, "Total", pool->cores);
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++)
        classad_set_real(totals, states[i], pool->cores_in[i]);
    classad_set_real(totals, "Held", pool->held_cores);
}

static const char *implied_constraint(const struct arguments *arguments)
{
    if (arguments_has(arguments, "avail"))
        return "State == \"Unclaimed\" && Cpus > 0 && Memory > 0";
    bool claimed = arguments_has(arguments, "claimed") || arguments_has(arguments, "run");
    return claimed ? "State == \"Claimed\"" : NULL;
}

static int run(const struct arguments *arguments)
{
    if (arguments_has(arguments, "locality"))
        return status_locality(arguments);
    if (arguments_has(arguments, "avail") &&
        (arguments_has(arguments, "claimed") || arguments_has(arguments, "run")))
        return usage_error(arguments, "--avail does not go with --claimed or --run");
    bool totals = arguments_has(arguments, "totals");
    bool compact = arguments_has(arguments, "compact") && !totals;
    OWNED(table) *slots =
        table_create("Name OpSys Arch State Activity >Cpus >Mem >ActvtyTime", " ");
    g_autoptr(GTree) machines = tallies_create();
    g_autoptr(GTree) platforms = tallies_create();
    g_autoptr(GArray) kept = g_array_new(false, false, sizeof(struct kept_slot));
    g_array_set_clear_func(kept, kept_slot_clear);
    struct view view = {
        .slots = totals || compact ? NULL : slots,
        .kept = totals ? NULL : kept,
        .machines = machines,
        .compact = compact,
        .platforms = platforms,
    };
    struct listing listing = {
        .subject = QUERY_SLOTS,
        .constraint = implied_constraint(arguments),
        .attributes =
            "Name Machine OpSys Arch State Activity Cpus Memory GPUs EnteredCurrentActivity "
            "TotalSlotCpus DynamicSlot JobId Draining DrainReason DrainDeadline QuarantineEnd "
            "QuarantineReason HeldFor HeldCpus "
            "HeldMemory",
        .add = add_slot,
        .print = print_view,
        .summarize = totals ? summarize : NULL,
        .arg = &view,
    };
    return listing_run(&listing, arguments);
}

const struct command status_command = {
    .name = "status",
    .operands = "[SLOT | MACHINE]...",
    .summary = "List the pool's slots, and count its cores",
    .example = "croft status -constraint PartitionableSlot -af:h Machine Cpus Memory",
    .options =
        (const struct command_option[]){
            {.name = "avail", .help = "Unclaimed slots that have cores and memory left"},
            {.name = "claimed", .help = "Claimed slots"},
            {.name = "run", .help = "The same"},
            {.name = "compact",
             .alias = "com",
             .help = "A row for each machine, not for each slot"},
            {.name = "totals", .help = "Only the number of cores in each state"},
            {.name = "locality", .help = "Instead, how near to their data jobs have started"},
            LISTING_OPTIONS,
            {0},
        },
    .run = run,
};
