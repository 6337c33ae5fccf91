/* status.c: `croft status`, the pool's slots.
 *
 * Occupancy is counted in cores. A partitionable slot's ad holds what is left of it, so a
 * machine's slots add up to the machine. */
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "classad/eval.h"
#include "tools/pool/cells.h"
#include "tools/pool/listing.h"

static const char *const states[] = {"Owner", "Claimed", "Unclaimed", "Preempting", "Drained"};

/* Of a machine, a platform or the pool. */
struct tally {
    char *platform;
    int64_t claimed_slots;
    double cores, free_cores, gpus, memory_mib, free_memory_mib;
    double cores_in[G_N_ELEMENTS(states)];
};

struct view {
    struct table *slots; /* or NULL */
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

static int compare_names(const void *a, const void *b, UNUSED void *arg)
{
    return strcmp(a, b);
}

static GTree *tallies_create(void)
{
    return g_tree_new_full(compare_names, NULL, g_free, tally_destroy);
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

static void tally_add(struct tally *tally, const struct classad *slot)
{
    double cores = classad_real_of(slot, "Cpus", 0);
    double memory_mib = classad_real_of(slot, "Memory", 0);
    tally->cores += cores;
    tally->memory_mib += memory_mib;
    tally->gpus += classad_real_of(slot, "GPUs", 0);

    const char *state = classad_string_of(slot, "State", "");
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++)
        tally->cores_in[i] += g_str_equal(state, states[i]) ? cores : 0;
    tally->claimed_slots += g_str_equal(state, "Claimed");
    if (g_str_equal(state, "Unclaimed")) {
        tally->free_cores += cores;
        tally->free_memory_mib += memory_mib;
    }
}

static void add_slot_row(struct table *table, const struct classad *slot)
{
    static const char *const words[] = {"Name", "OpSys", "Arch", "State", "Activity"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        cell_string(table, slot, words[i]);
    cell_integer(table, slot, "Cpus");
    cell_integer(table, slot, "Memory");
    int64_t since_s = classad_integer_of(slot, "EnteredCurrentActivity", 0);
    cell_duration(table, since_s > 0 ? time(NULL) - since_s : 0);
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
    return false;
}

static void print_cores(struct view *view)
{
    char pool_name[] = "Total";
    OWNED(table) *table = table_create("Cores >Total", " ");
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++)
        table_add_column(table, states[i], true);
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
    print_cores(view);
}

static void summarize(void *arg, struct classad *totals)
{
    const struct tally *pool = &((const struct view *)arg)->pool;
    classad_set_real(totals, "Total", pool->cores);
    for (size_t i = 0; i < G_N_ELEMENTS(states); i++)
        classad_set_real(totals, states[i], pool->cores_in[i]);
}

static int run(const struct arguments *arguments)
{
    bool totals = arguments_has(arguments, "totals");
    bool compact = arguments_has(arguments, "compact") && !totals;
    OWNED(table) *slots =
        table_create("Name OpSys Arch State Activity >Cpus >Mem >ActvtyTime", " ");
    g_autoptr(GTree) machines = tallies_create();
    g_autoptr(GTree) platforms = tallies_create();
    struct view view = {
        .slots = totals || compact ? NULL : slots,
        .machines = machines,
        .compact = compact,
        .platforms = platforms,
    };
    struct listing listing = {
        .subject = QUERY_SLOTS,
        .attributes =
            "Name Machine OpSys Arch State Activity Cpus Memory GPUs EnteredCurrentActivity",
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
            {.name = "compact", .help = "A row for each machine, not for each slot"},
            {.name = "totals", .help = "Only the number of cores in each state"},
            LISTING_OPTIONS,
            {0},
        },
    .run = run,
};
